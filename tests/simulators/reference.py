"""Prints, as JSON, what one of Gymnasium's own tasks does."""

import json
import sys

import gymnasium as gym
import numpy as np

STEPS = 20_000


def trajectories(env):
    """Steps of held random actions, some of them from states that only a good policy reaches."""
    random = np.random.default_rng(0)
    steps, starts, ended, action = [], [], True, 0
    for _ in range(STEPS):
        if ended:
            env.reset(seed=len(starts))
            starts.append(list(map(float, env.unwrapped.state)))
            if len(starts) % 2:
                env.unwrapped.state = np.array(starts[-1]) * random.choice([-1, 2, 40])
                if env.spec.id.startswith("MountainCar"):
                    env.unwrapped.state = env.observation_space.sample().astype(float)
        if random.random() < 0.1:
            action = int(random.integers(env.action_space.n))
        before = env.unwrapped.state = np.array(env.unwrapped.state, float)
        observation, reward, terminated, truncated, _ = env.step(action)
        after = list(map(float, env.unwrapped.state))
        steps.append([before.tolist(), action, after, observation.tolist(), reward, terminated])
        ended = terminated or truncated or random.random() < 0.01
    return {"steps": steps, "starts": starts}


def model(env):
    """The outcomes of each action in each state."""
    outcomes = [
        [int(state), action, [[p, int(to), float(r), bool(end)] for p, to, r, end in results]]
        for state, actions in env.unwrapped.P.items()
        for action, results in actions.items()
    ]
    return {"outcomes": outcomes, "start": env.reset(seed=0)[0]}


env = gym.make(sys.argv[1])
env.observation_space.seed(0)
facts = model(env) if hasattr(env.unwrapped, "P") else trajectories(env)
json.dump({"time_limit": env.spec.max_episode_steps, **facts}, sys.stdout)
