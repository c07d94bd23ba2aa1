"""Steps copies of one Gymnasium environment for fieldq, over standard input and output.

Numbers are little-endian. A request is a u32 count and that many commands of three u32:
the lane, 0 and a seed to reset or 1 and an action's index to step. A count of 0 ends the
bridge. A reply is a u32 status, a u32 length and that many bytes. With status 1 they are
an error's text. With status 0 they are first a JSON description of the spaces, and then
for each command: an f64 reward, a byte of flags, the f32 inputs and, if flagged, one byte
for each action's mask.
"""

from __future__ import annotations

import atexit
import faulthandler
import importlib.util
import itertools
import json
import os
import random
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


def start_watchdog() -> int:
    """Forks a process that ends whatever the simulator started, should the bridge be killed."""
    bridge = os.getpid()
    if (watchdog := os.fork()) == 0:
        os.closerange(0, 3)
        while os.getppid() == bridge:
            time.sleep(0.1)
        os.killpg(0, signal.SIGKILL)
    return watchdog


def stop_watchdog(watchdog: int) -> None:
    os.kill(watchdog, signal.SIGKILL)
    os.waitpid(watchdog, 0)


atexit.register(stop_watchdog, start_watchdog())

# The pipes move aside first, so that nothing the simulator prints or reads can touch them.
REQUESTS = os.fdopen(os.dup(0), "rb")
REPLIES = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr

TERMINATED, TRUNCATED, MASKED = 1, 2, 4
# Where Gymnasium 1.x, Gymnasium 0.x and Stable-Baselines3 put an episode's last observation.
FINAL_KEYS = ("final_obs", "final_observation", "terminal_observation")
# Far above fieldq's own limits, which it explains. This only keeps the listing quick.
MAX_LISTED = 100_000

Field = dict[str, Any]


class RefusalError(Exception):
    """A problem that its message explains, with no traceback."""


def send(status: int, payload: bytes) -> None:
    REPLIES.write(struct.pack("<II", status, len(payload)) + payload)
    REPLIES.flush()


try:
    import gymnasium as gym
    import numpy as np
    from gymnasium import spaces
except ImportError as missing:
    advice = "install gymnasium there, or choose another interpreter with --python"
    send(1, f"{sys.executable} cannot import {missing.name}; {advice}".encode())
    sys.exit()


def find_maker(target: str, horizon: int | None) -> Callable[[], gym.Env[Any, Any]]:
    file, _, name = target.rpartition(":")
    if not file.endswith(".py"):
        return lambda: gym.make(target, max_episode_steps=horizon, disable_env_checker=True)
    path = Path(file)
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    if not hasattr(module, name):
        raise RefusalError(f"unknown environment: {file} defines no {name}")
    maker: Callable[[], gym.Env[Any, Any]] = getattr(module, name)
    return maker


def parts(space: gym.Space[Any]) -> list[tuple[Any, gym.Space[Any]]] | None:
    """The keys and members of a Tuple, or of a Dict, whose own order must change nothing."""
    if isinstance(space, spaces.Dict):
        return sorted(space.spaces.items(), key=lambda item: str(item[0]))
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def fields(space: gym.Space[Any], path: str = "") -> Iterator[Field]:
    """One field for each number in a space, in the order that `packer` writes them."""
    if (members := parts(space)) is not None:
        for key, member in members:
            step = str(key).replace("~", "~0").replace("/", "~1")
            yield from fields(member, f"{path}/{step}")
        return
    start: Any
    count: Any
    if isinstance(space, spaces.Discrete):
        start, count = space.start, space.n
    elif isinstance(space, spaces.MultiDiscrete):
        start, count = space.start, space.nvec
    elif isinstance(space, spaces.MultiBinary):
        start, count = np.zeros(space.shape), np.full(space.shape, 2)
    elif isinstance(space, spaces.Box):
        start = count = None
    else:
        raise RefusalError(f"observations of the space {space} are not supported")
    if np.prod(space.shape or ()) > MAX_LISTED:
        raise RefusalError(f"the space {space} has too many numbers for a microcontroller")
    for index in np.ndindex(space.shape or ()):
        kind: Any = "real"
        if count is not None:
            kind = {"choice": {"start": int(start[index]), "count": int(count[index])}}
        place = path + "".join(f"/{position}" for position in index)
        yield {"path": place, "name": "", "unit": "", "kind": kind}


def packer(space: gym.Space[Any]) -> Callable[[Any], bytes]:
    """A function from an observation to its numbers."""
    if (members := parts(space)) is not None:
        packers = [(key, packer(member)) for key, member in members]
        return lambda value: b"".join([pack(value[key]) for key, pack in packers])
    size = int(np.prod(space.shape or ()))

    def pack(value: object) -> bytes:
        numbers = np.asarray(value, "<f4")
        if numbers.size != size:
            raise RefusalError(f"the observation {value!r} does not fit its space, {space}")
        return numbers.tobytes()

    return pack


def action_choices(space: gym.Space[Any]) -> list[range]:
    """The values of each part of an action."""
    listed = isinstance(space, spaces.MultiDiscrete) and len(space.shape) == 1
    if not (listed or isinstance(space, spaces.Discrete)):
        raise RefusalError(f"actions must be Discrete or a flat MultiDiscrete, not {space}")
    choices = (field["kind"]["choice"] for field in fields(space))
    return [range(choice["start"], choice["start"] + choice["count"]) for choice in choices]


def has_dict(space: gym.Space[Any]) -> bool:
    members = parts(space) or []
    return isinstance(space, spaces.Dict) or any(has_dict(member) for _, member in members)


def label(inputs: list[Field], key: str, labels: Any, *, by_path: bool) -> None:
    """Gives the inputs their names or units, from a list or from a dictionary of paths."""
    where = f'metadata["observation_{key}s"]'
    if isinstance(labels, dict):
        for path, text in labels.items():
            matches = [field for field in inputs if f"{field['path']}/".startswith(f"/{path}/")]
            if not matches:
                raise RefusalError(f"{where} has the key {path!r}, and the observation has not")
            for field in matches:
                field[key] = str(text)
    elif by_path:
        # Gymnasium may reorder a Dict's keys, which would put a list's labels on the wrong inputs.
        raise RefusalError(f"{where} must be a dictionary with the keys of the Dict space")
    elif len(labels) != len(inputs):
        raise RefusalError(f"{where} has {len(labels)} entries for {len(inputs)} inputs")
    else:
        for index, text in enumerate(labels):
            inputs[index][key] = str(text)


def describe(env: gym.Env[Any, Any]) -> bytes:
    inputs = list(fields(env.observation_space))
    metadata = getattr(env, "metadata", {})
    for key in ("name", "unit"):
        labels = metadata.get(f"observation_{key}s", {})
        label(inputs, key, labels, by_path=has_dict(env.observation_space))
    interface = {
        "inputs": inputs,
        "action_parts": list(fields(env.action_space)),
        "action_names": [str(name) for name in metadata.get("action_names", [])],
    }
    time_limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    return json.dumps({"interface": interface, "time_limit": time_limit}).encode()


class Lane:
    """One copy of the environment."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.env = env
        self.pack = packer(env.observation_space)
        self.choices = action_choices(env.action_space)
        self.actions = list(itertools.islice(itertools.product(*self.choices), MAX_LISTED))
        self.discrete = isinstance(env.action_space, spaces.Discrete)
        # For each part and action, where a mask over each part's values has its entry.
        self.entries = None
        if not self.discrete:
            starts = np.cumsum([0, *map(len, self.choices[:-1])])
            self.entries = (np.array(self.actions) - self.actions[0] + starts).T
        owners = (env, getattr(env, "unwrapped", env))
        methods = (getattr(owner, "action_masks", None) for owner in owners)
        self.action_masks = next(filter(callable, methods), None)

    def reset(self, seed: int) -> bytes:
        # Many simulators draw from the global generators and ignore the seed they are given.
        random.seed(seed)
        np.random.seed(seed)
        result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise RefusalError("reset() must return (observation, info), as in Gymnasium")
        return self.reply(result[0], 0.0, 0, result[1])

    def step(self, index: int) -> bytes:
        values = self.actions[index]
        action = values[0] if self.discrete else np.array(values, self.env.action_space.dtype)
        result = self.env.step(action)
        if len(result) != 5:
            expected = "(observation, reward, terminated, truncated, info)"
            raise RefusalError(f"step() must return {expected}, as in Gymnasium")
        observation, reward, terminated, truncated, info = result
        flags = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)
        if flags and info:
            # An environment that resets itself returns the next episode's first observation.
            observation = next((info[key] for key in FINAL_KEYS if key in info), observation)
        return self.reply(observation, reward, flags, info)

    def reply(self, observation: object, reward: Any, flags: int, info: Any) -> bytes:
        try:
            reward = float(reward.item() if isinstance(reward, np.ndarray) else reward)
        except (TypeError, ValueError):
            raise RefusalError(f"the reward must be one number, and is {reward!r}") from None
        mask = info.get("action_mask") if info else None
        if mask is None and self.action_masks:
            mask = self.action_masks()
        if mask is None:
            return struct.pack("<dB", reward, flags) + self.pack(observation)
        return struct.pack("<dB", reward, flags | MASKED) + self.pack(observation) + self.flat(mask)

    def flat(self, mask: Any) -> bytes:
        """One byte for each action, from a mask over each part's values or over all actions."""
        nested = len(mask) > 0 and hasattr(mask[0], "__len__")
        allowed = np.asarray(np.hstack(mask) if nested else mask, bool)
        if self.entries is not None and allowed.size == sum(map(len, self.choices)):
            allowed = allowed[self.entries].all(axis=0)
        if allowed.size != len(self.actions):
            sizes = f"{allowed.size} entries for {len(self.actions)} actions"
            raise RefusalError(f"the action mask has {sizes}")
        return allowed.tobytes()


def serve(target: str, horizon: int | None, lanes: dict[int, Lane]) -> None:
    make = find_maker(target, horizon)
    try:
        lanes[0] = Lane(make())
    except gym.error.UnregisteredEnv as error:
        raise RefusalError(f"unknown environment gym:{target}: {error}") from None
    send(0, describe(lanes[0].env))
    while count := int.from_bytes(REQUESTS.read(4), "little"):
        replies = []
        for lane, stepping, argument in struct.iter_unpack("<III", REQUESTS.read(12 * count)):
            if lane not in lanes:
                lanes[lane] = Lane(make())
            replies.append(lanes[lane].step(argument) if stepping else lanes[lane].reset(argument))
        send(0, b"".join(replies))


def main() -> None:
    faulthandler.enable()
    target, horizon = sys.argv[1:]
    del sys.argv[1:]
    lanes: dict[int, Lane] = {}
    try:
        serve(target, int(horizon) or None, lanes)
    except RefusalError as refusal:
        send(1, str(refusal).encode())
    except (Exception, SystemExit) as error:
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if frame.filename != "<string>"]
        send(1, "".join(["the simulator raised an exception:\n", *report.format()]).encode())
    finally:
        for lane in lanes.values():
            getattr(lane.env, "close", lambda: None)()


main()
