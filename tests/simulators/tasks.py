"""Small Gymnasium environments for the tests: unusual ones, and broken ones."""

import ctypes
import multiprocessing
import os
import signal
import time
from collections import OrderedDict
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Steer(gym.Env):
    """Answer a reading's sign with -1, 0 or 1. It prints, as simulators do."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(3, start=-1)
    metadata: ClassVar = {
        "observation_names": ["drift"],
        "observation_units": ["m"],
        "action_names": ["port", "ahead", "starboard"],
    }

    def __init__(self):
        print("starting")
        os.write(1, b"noise on the pipe\n")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.drift = int(self.np_random.integers(-1, 2))
        return np.array([self.drift], np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.array([0], np.float32), float(action == self.drift), True, False, {}


class Radio(gym.Env):
    """Echo a band and a level from a Dict as a MultiDiscrete action."""

    members: ClassVar = [
        ("link", spaces.Tuple([spaces.MultiBinary(1), spaces.Box(0, 9, (1,))])),
        ("band", spaces.Discrete(6, start=7)),
    ]
    observation_space = spaces.Dict(OrderedDict(members))
    action_space = spaces.MultiDiscrete([6, 5], start=[7, 0])
    metadata: ClassVar = {"observation_names": {"link/0": "loud", "band": "channel"}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.band, self.loud = (int(value) for value in self.np_random.integers([7, 0], [13, 2]))
        self.observation = {"link": (np.array([self.loud]), np.array([3.0])), "band": self.band}
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = float(action[0] == self.band) + float(action[1] == 4 * self.loud)
        return self.observation, reward, True, False, {}


class ReorderedRadio(Radio):
    observation_space = spaces.Dict(OrderedDict(reversed(Radio.members)))


class ListedRadio(Radio):
    metadata: ClassVar = {"observation_names": ["loud", "spare", "channel"]}


class MaskedRadio(Radio):
    """Only the lowest band and the two highest levels are open."""

    def action_masks(self):
        return [True] + [False] * 5 + [False] * 3 + [True] * 2

    def step(self, action):
        assert action[0] == 7 and action[1] >= 3
        return super().step(action)


class Endless(gym.Env):
    """One state, no episodes, and a reward for each of three actions."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(3)
    rewards = (1.0, 1.0, 1.0)
    info: ClassVar = {}

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, self.info

    def step(self, action):
        self.steps += 1
        return 0, self.rewards[action], False, False, self.info


class Timed(Endless):
    def step(self, action):
        observation, reward, _, _, info = super().step(action)
        return observation, reward, False, self.steps == 5, info


class SelfResetting(Timed):
    """Starts in the marker state 1, which earns nothing, and returns to it at its time limit."""

    observation_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 1, super().reset()[1]

    def step(self, action):
        observation, reward, _, truncated, _ = super().step(action)
        if truncated:
            return self.reset()[0], reward, False, True, {"final_obs": observation}
        return observation, reward * (self.steps > 1), False, False, {}


class Huge(Timed):
    rewards = (1e6, 2e6, 0.0)


class Tiny(Timed):
    rewards = (1e-6, 2e-6, 0.0)


class Masked(Timed):
    rewards = (-2.0, 1000.0, -1.0)
    info: ClassVar = {"action_mask": np.array([1, 0, 1], np.int8)}

    def step(self, action):
        assert action != 1
        return super().step(action)


class AllMasked(Timed):
    info: ClassVar = {"action_mask": np.zeros(3, np.int8)}


class NanReward(Timed):
    rewards = (float("nan"),) * 3


class NoReward(Timed):
    rewards = (None,) * 3


class NanObservation(Steer):
    def step(self, action):
        return np.array([np.nan], np.float32), 0.0, False, False, {}


class WrongShape(Steer):
    def step(self, action):
        return np.zeros(2, np.float32), 0.0, False, False, {}


class OutOfSpace(Timed):
    def step(self, action):
        return 4, 0.0, False, False, {}


class OldApi(Timed):
    def step(self, action):
        return 0, 0.0, False, {}


class Unbounded(Timed):
    action_space = spaces.Box(0, np.inf, (1,))


class ShortMask(Timed):
    info: ClassVar = {"action_mask": [1, 1]}


class Dimmer(gym.Env):
    """Set a lamp to a quarter of its range for each step of a dial, with the fan at its highest."""

    observation_space = spaces.Discrete(5)
    metadata: ClassVar = {"action_names": ["lamp", "fan"]}

    def __init__(self, top=10):
        self.action_space = spaces.Box(np.array([0, -0.1]), np.array([top, 0.1]), dtype=np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.dial = int(self.np_random.integers(5))
        return self.dial, {}

    def step(self, action):
        assert self.action_space.contains(action)
        miss = abs(action[0] - 2.5 * self.dial) + 5 * (0.1 - action[1])
        return self.dial, -miss, True, False, {}


class Panel(Endless):
    action_space = spaces.Dict(
        motor=spaces.Tuple(
            [spaces.Discrete(2, start=-1), spaces.Box(0, 1, (1, 1)), spaces.Box(0, 1023, (1,), int)]
        ),
        lamps=spaces.MultiBinary(2),
    )

    def step(self, action):
        assert self.action_space.contains(action)
        gear, duty, code = action["motor"]
        right = [list(action["lamps"]) == [1, 0], gear == -1, duty[0, 0] == 0.5, code[0] == 512]
        return 0, float(sum(right)), True, False, {}


class Echo(gym.Env):
    """Repeat the symbol of two steps ago, or the first one until there is such a step."""

    observation_space = action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.symbols = [int(self.np_random.integers(3))] * 3
        return self.symbols[-1], {}

    def step(self, action):
        reward = float(action == self.symbols[-3])
        self.symbols.append(int(self.np_random.integers(3)))
        return self.symbols[-1], reward, False, len(self.symbols) == 13, {}


class Configured(Timed):
    def __init__(self, Wage, site, gains, heated=True, cover="glass"):  # noqa: N803
        assert (site, gains, cover) == ("North Field", [1, 2.5], None) and heated is False
        self.rewards = (Wage,) * 3


class Hostile(Steer):
    metadata: ClassVar = {
        "observation_names": ["<script>alert(1)</script>"],
        "observation_units": ['"><img src=x>'],
        "action_names": ["</svg><b>", "a & b", "<script>"],
    }


def limited():
    return gym.wrappers.TimeLimit(gym.make("MountainCar-v0").unwrapped, 30)


def normalized():
    return gym.wrappers.TimeLimit(gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")), 30)


class Parent(Timed):
    """Forks, and leaves its own, its child's and its parent's numbers in the file `pids`."""

    def misbehave(self):
        raise NotImplementedError

    def step(self, action):
        fork = multiprocessing.get_context("fork")
        with fork.Pool(1) as pool:
            pool.map(abs, [1])
        helper = fork.Process(target=time.sleep, args=(600,))
        helper.start()
        Path("pids.new").write_text(f"{os.getpid()} {helper.pid} {os.getppid()}")
        Path("pids.new").rename("pids")
        self.misbehave()


class Raises(Parent):
    def misbehave(self):
        raise ValueError("the battery model exploded")


class Crashes(Parent):
    def misbehave(self):
        os.kill(os.getpid(), signal.SIGSEGV)


class Hangs(Parent):
    def misbehave(self):
        # Waiting for a lock that it holds, in C, where no signal handler of Python's can run.
        mutex = ctypes.create_string_buffer(64)
        for _ in range(2):
            ctypes.PyDLL(None).pthread_mutex_lock(mutex)


class Noise(gym.Env):
    """Four random numbers, and a reward of 1 for action 0. Any network has a return to keep."""

    observation_space = spaces.Box(-np.inf, np.inf, (4,))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.normal(size=4), {}

    def step(self, action):
        self.steps += 1
        return self.np_random.normal(size=4), float(action == 0), self.steps == 10, False, {}


class Gated(Noise):
    """Leaves its process's number in a folder, and waits until that has a file named `go`."""

    def __init__(self, folder):
        Path(folder, str(os.getpid())).touch()
        while not Path(folder, "go").exists():
            time.sleep(0.01)


class Slow(Noise):
    """Takes its time, leaves its process's number in a folder, and may use a global generator."""

    def __init__(self, folder, shares_random=False):
        Path(folder, str(os.getpid())).touch()
        self.shares_random = shares_random

    def step(self, action):
        time.sleep(2e-4)
        observation, reward, *rest = super().step(action)
        return observation, reward + (np.random.random() if self.shares_random else 0), *rest


class Thermal(gym.Env):
    """Say whether a warm spot among 8 by 12 temperatures has moved left, not at all, or right."""

    observation_space = spaces.Box(10.0, 40.0, (8, 12))
    action_space = spaces.Discrete(3, start=-1)
    metadata: ClassVar = {"image": True}

    def look(self):
        image = self.np_random.uniform(18, 20, (8, 12)).astype(np.float32)
        image[self.row : self.row + 2, self.column] = 36
        return image

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column, self.move, self.steps = self.np_random.integers(7), 6, 0, 0
        return self.look(), {}

    def step(self, action):
        reward, self.move = float(action == self.move), int(self.np_random.integers(-1, 2))
        self.column, self.steps = self.column + self.move, self.steps + 1
        return self.look(), reward, self.steps == 4, False, {}


def normalized_reward():
    return gym.wrappers.NormalizeReward(gym.make("CartPole-v1"))


class Masker(gym.Wrapper):
    def action_masks(self):
        return [True, False, True]


def masked_within():
    """The best action is masked by a wrapper that is neither the outermost nor the innermost."""
    endless = Endless()
    endless.rewards = (1.0, 9.0, 2.0)
    return gym.wrappers.TimeLimit(Masker(endless), 1200)


class Costly(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward - 1, *rest


def costly_lake():
    return Costly(gym.make("FrozenLake-v1"))


def unsorted(flatten=False):
    """Noise, with its inputs under keys that are not in alphabetical order."""
    space = spaces.Dict(OrderedDict((key, spaces.Box(-9, 9, (1,))) for key in "cadb"))

    def by_key(observation):
        return dict(zip("cadb", np.float32(observation)[:, None], strict=True))

    env = gym.wrappers.TransformObservation(Noise(), by_key, space)
    return gym.wrappers.FlattenObservation(env) if flatten else env
