"""The installed wheel. `cargo xtask test` runs this in a virtual environment of its own."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import fieldq
import gymnasium as gym
import numpy as np

SIMULATORS = Path(__file__).parents[1] / "simulators"
sys.path.append(str(SIMULATORS))
import tasks  # noqa: E402


def command(line):
    program = Path(sys.executable).with_name("fieldq")
    words = [word.replace("task:", f"gym:{SIMULATORS}/tasks.py:") for word in line.split()]
    environment = {"PATH": os.defpath}
    return json.loads(subprocess.check_output([program, *words, "--json"], env=environment))


def play(policy, env, seed):
    (observation, _), total, is_over = env.reset(seed=seed), 0, False
    policy.start_episode()
    while not is_over:
        mask = env.action_masks() if hasattr(env, "action_masks") else None
        observation, reward, terminated, truncated, _ = env.step(policy.act(observation, mask))
        total, is_over = total + reward, terminated or truncated
    return total


class Wheel(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def test_it_trains_plays_on_a_board_and_bundles_with_its_own_files(self):
        found = {finding["name"]: finding["detail"] for finding in command("doctor")["findings"]}
        for name in ["trainer", "Gymnasium", "firmware", "libraries"]:
            self.assertIn(sys.prefix, found[name])
        command("train gym:CartPole-v1 --history 2 --target-return 100 --margin 0.5 --out run")
        played = command(
            "eval run/policy.fqp --env gym:CartPole-v1 --episodes 2 --emulate microbit"
        )
        policy, env = fieldq.Policy(Path("run/policy.fqp")), gym.make("CartPole-v1")
        self.assertEqual(
            np.mean([play(policy, env, seed) for seed in (0, 1)]), played["mean_return"]
        )
        self.assertGreater(played["mean_return"], 40)
        self.assertEqual(command("bundle run/policy.fqp --for c")["ram_bytes"], policy.ram_bytes)

    def test_observations_masks_and_actions_are_in_the_environments_own_form(self):
        for task in ["MaskedRadio", "Dimmer", "Panel"]:
            levels = "" if task == "MaskedRadio" else "--levels 3"
            command(f"train task:{task} --agent q-learning --steps 9000 {levels} --out {task}")
            policy, env = fieldq.Policy(f"{task}/policy.fqp"), getattr(tasks, task)()
            if task == "Dimmer":
                env = gym.wrappers.ClipAction(env)  # Its bound of 0.1 is no f32.
            played = command(f"eval {task}/policy.fqp --env task:{task} --episodes 9")
            self.assertAlmostEqual(
                np.mean([play(policy, env, s) for s in range(9)]), played["mean_return"], 5
            )

    def test_values_are_those_of_the_plan_and_bad_input_is_named(self):
        planned = command("plan frozen-lake --out plan")
        policy = fieldq.Policy("plan/policy.fqp")
        self.assertAlmostEqual(max(policy.q_values(np.int64(14))), planned["values"][14], 3)
        self.assertEqual(policy.act(14, [0, 0, 0, 1]), policy.action_names.index("up"))
        endless = []
        endless.append(endless)
        for observation, mask, words in [
            (16, None, "none of its allowed values"),
            (float("nan"), None, "NaN"),
            ("3", None, "got a str"),
            ([1, 2], None, "one bare number"),
            (endless, None, "one bare number"),
            (3, endless, "a mask is a list"),
            (3, [], "0 entries for 4"),
            (3, np.zeros(4, bool), "allows no action"),
        ]:
            self.assertRaisesRegex(ValueError, words, policy.act, observation, mask)
        self.assertRaises(FileNotFoundError, fieldq.Policy, "none.fqp")
        self.assertRaisesRegex(ValueError, "not a usable policy", fieldq.Policy, __file__)

    def test_the_types_are_those_of_the_module(self):
        subprocess.check_call([sys.executable, "-m", "mypy.stubtest", "fieldq._native"])


if __name__ == "__main__":
    unittest.main()
