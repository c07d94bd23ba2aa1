"""The microseconds of each call of the module, for a policy and one of its observations."""

import importlib.machinery
import json
import sys
import timeit

import numpy as np

library, path, observation = sys.argv[1:]
policy_class = importlib.machinery.ExtensionFileLoader("_native", library).load_module().Policy
policy, observation = policy_class(path), np.float32(json.loads(observation))
mask = np.ones(len(policy.q_values(observation)), bool)
calls = {
    "Policy": lambda: policy_class(path),
    "act": lambda: policy.act(observation),
    "act_with_mask": lambda: policy.act(observation, mask),
    "q_values": lambda: policy.q_values(observation),
    "start_episode": policy.start_episode,
}
for name, call in calls.items():
    count, seconds = timeit.Timer(call).autorange()
    print(f"python.{name}", 1e6 * seconds / count)
