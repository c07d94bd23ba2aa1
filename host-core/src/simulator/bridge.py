"""Steps copies of one Gymnasium environment for fieldq, over standard input and output.

protocol.rs, beside this file, has the protocol.
"""

from __future__ import annotations

import atexit
import copy
import difflib
import faulthandler
import importlib.util
import inspect
import json
import os
import pickle
import random
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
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
DYNAMICS, SHARES_RANDOM = 2**32 - 1, 2**32 - 2
# The resets that stand in for a start distribution that the environment does not state.
SAMPLED_STARTS = 1000
# The random steps that are held against a table P.
CHECKED_STEPS = 2000
# Where Gymnasium 1.x, Gymnasium 0.x and Stable-Baselines3 put an episode's last observation.
FINAL_KEYS = ("final_obs", "final_observation", "terminal_observation")
# Far above fieldq's own limits, which it explains. This only keeps the listing quick.
MAX_LISTED = 100_000
MAX_DEPTH = 32
# An array of more numbers than a network takes one by one can only be an image.
MAX_INPUTS = 256
LEAST_IMAGE_SIDE = 8
# Half an hour of play, after which the emulator cuts a game off.
ATARI_STEPS = 27_000
OUTCOME = struct.Struct("<dB").pack

Field = dict[str, Any]
Member = tuple[Any, "gym.Space[Any]"]
Order = Callable[[Iterable[Member]], list[Member]]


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

ARRAYS = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)


def check_arguments(maker: Callable[..., Any], arguments: dict[str, Any]) -> None:
    """Names an argument that the constructor does not take, and the nearest that it does."""
    parameters = inspect.signature(maker).parameters if arguments else {}
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    for name in arguments.keys() - parameters.keys():
        nearest = difflib.get_close_matches(name, parameters, 1)
        known = ", ".join(parameters) or "none"
        advice = f"did you mean `{nearest[0]}`?" if nearest else f"it takes {known}"
        raise RefusalError(f"the environment takes no argument `{name}`; {advice}")


def make_atari(target: str, horizon: int | None, arguments: dict[str, Any]) -> gym.Env[Any, Any]:
    """A game as Mnih et al. (2015) saw it: 84 by 84 grey pixels, at every fourth frame."""
    for module, package in [("ale_py", "ale-py"), ("cv2", "opencv-python-headless")]:
        if importlib.util.find_spec(module) is None:
            raise RefusalError(f"an Atari game needs the package {package} in {sys.executable}")
    ale = importlib.import_module("ale_py").ALEInterface
    ale.setLoggerMode(importlib.import_module("ale_py").LoggerMode.Error)
    game = gym.make(target, **{**arguments, "frameskip": 1, "disable_env_checker": True})
    return gym.wrappers.TimeLimit(gym.wrappers.AtariPreprocessing(game), horizon or ATARI_STEPS)


def find_maker(
    target: str, horizon: int | None, arguments: dict[str, Any]
) -> Callable[[], gym.Env[Any, Any]]:
    file, _, name = target.rpartition(":")
    if not file.endswith(".py"):
        if target.startswith("ALE/"):
            return lambda: make_atari(target, horizon, arguments)
        if (registered := gym.registry.get(target)) and isinstance(registered.entry_point, str):
            check_arguments(
                gym.envs.registration.load_env_creator(registered.entry_point), arguments
            )
        options: dict[str, Any] = {"max_episode_steps": horizon, "disable_env_checker": True}
        return lambda: gym.make(target, **options, **copy.deepcopy(arguments))
    path = Path(file)
    sys.path.insert(0, str(path.parent))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    if not hasattr(module, name):
        raise RefusalError(f"unknown environment: {file} defines no {name}")
    maker: Callable[..., gym.Env[Any, Any]] = getattr(module, name)
    check_arguments(maker, arguments)
    return lambda: maker(**copy.deepcopy(arguments))


def by_key(members: Iterable[Member]) -> list[Member]:
    return sorted(members, key=lambda member: str(member[0]))


def parts(space: gym.Space[Any], order: Order = by_key) -> list[Member] | None:
    """The keys and members of a Tuple, or of a Dict, whose own order must change nothing."""
    if isinstance(space, spaces.Dict):
        return order(space.spaces.items())
    return list(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else None


def check_depth(space: gym.Space[Any], depth: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise RefusalError(f"a space is nested deeper than the limit of {MAX_DEPTH}")
    for _, member in parts(space) or []:
        check_depth(member, depth + 1)


def fields(
    space: gym.Space[Any], path: str = "", *, acting: bool = False, order: Order = by_key
) -> Iterator[Field]:
    """One field for each number in a space, in the order of `packer` and `unpacker`."""
    if (members := parts(space, order)) is not None:
        for key, member in members:
            step = str(key).replace("~", "~0").replace("/", "~1")
            yield from fields(member, f"{path}/{step}", acting=acting, order=order)
        return
    if not isinstance(space, ARRAYS):
        what = "actions" if acting else "observations"
        raise RefusalError(f"{what} of the space {space} are not supported")
    if np.prod(space.shape or ()) > MAX_LISTED:
        raise RefusalError(f"the space {space} has too many numbers for a microcontroller")
    if acting and isinstance(space, spaces.Box) and not space.is_bounded():
        raise RefusalError(f"the action space {space} needs finite bounds")
    for index in np.ndindex(space.shape or ()):
        place = path + "".join(f"/{position}" for position in index)
        yield {"path": place, "name": "", "unit": "", "kind": kind(space, index, acting=acting)}


def kind(space: Any, index: tuple[int, ...], *, acting: bool) -> Any:
    """The values that one number of an array's space takes."""
    if isinstance(space, spaces.Discrete):
        start, count = int(space.start), int(space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        start, count = int(space.start[index]), int(space.nvec[index])
    elif isinstance(space, spaces.MultiBinary):
        start, count = 0, 2
    elif acting:
        bounds = {"low": float(space.low[index]), "high": float(space.high[index])}
        return {"continuous": {**bounds, "whole": not np.issubdtype(space.dtype, np.floating)}}
    else:
        return "real"
    return {"choice": {"start": start, "count": count}}


def packer(space: gym.Space[Any]) -> Callable[[Any], bytes]:
    """A function from an observation to its numbers."""
    if (members := parts(space)) is not None:
        packers = [(key, packer(member)) for key, member in members]
        return lambda value: b"".join([pack(value[key]) for key, pack in packers])
    size = int(np.prod(space.shape or ()))

    def pack(value: object) -> bytes:
        numbers = np.asarray(value, np.float32)
        if numbers.size != size:
            raise RefusalError(f"the observation {value!r} does not fit its space, {space}")
        return numbers.tobytes()

    return pack


def unpacker(space: gym.Space[Any]) -> Callable[[Sequence[float]], Any]:
    """A function from an action's numbers to its own form."""
    if (members := parts(space)) is not None:
        pieces, end = {}, 0
        for key, member in members:
            start, end = end, end + len(list(fields(member, acting=True)))
            pieces[key] = (unpacker(member), slice(start, end))

        def unpack(values: Sequence[float]) -> Any:
            action = {key: piece(values[place]) for key, (piece, place) in pieces.items()}
            return action if isinstance(space, spaces.Dict) else tuple(action.values())

        return unpack
    if isinstance(space, spaces.Discrete):
        return lambda values: int(values[0])

    def array(values: Sequence[float]) -> Any:
        return np.array(values, space.dtype).reshape(space.shape or ())

    if isinstance(space, spaces.Box) and space.dtype == np.float64:
        # A bound such as 0.1 is a little outside the space once it has been an f32.
        return lambda values: array(values).clip(space.low, space.high)
    return array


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


def layers(env: gym.Env[Any, Any]) -> Iterator[gym.Env[Any, Any]]:
    """Its wrappers from the outermost in, and then the environment itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def check_wrappers(env: gym.Env[Any, Any]) -> None:
    for layer in layers(env):
        if isinstance(layer, gym.wrappers.NormalizeObservation):
            why = "a board would not have its statistics, and fieldq scales raw inputs itself"
            raise RefusalError(f"remove the NormalizeObservation wrapper: {why}")
        if isinstance(layer, gym.wrappers.NormalizeReward):
            why = "no two returns could be compared, and fieldq scales rewards itself"
            raise RefusalError(f"remove the NormalizeReward wrapper: {why}")


def image(env: gym.Env[Any, Any]) -> dict[str, Any] | None:
    """The shape and the range of an observation that is an image."""
    space = env.observation_space
    if not (isinstance(space, spaces.Box) and 2 <= len(space.shape) <= 4):
        return None
    is_wide = sorted(space.shape)[-2] >= LEAST_IMAGE_SIDE
    is_bytes = space.dtype in (np.uint8, np.bool_)
    seems_one = is_wide and (is_bytes or np.prod(space.shape) > MAX_INPUTS)
    if not getattr(env, "metadata", {}).get("image", seems_one):
        return None
    if not space.is_bounded():
        raise RefusalError(f"an image needs finite bounds, and its space is {space}")
    return {"shape": space.shape, "low": float(space.low.min()), "high": float(space.high.max())}


def flat_order(space: gym.Space[Any], inputs: list[Field]) -> list[int]:
    """The inputs in the order of Gymnasium's `flatten`, where a Dict's keys need not be sorted."""
    places = {field["path"]: place for place, field in enumerate(inputs)}
    return [places[field["path"]] for field in fields(space, order=list)]


def describe(env: gym.Env[Any, Any]) -> bytes:
    check_wrappers(env)
    seen = image(env)
    inputs = [] if seen else list(fields(env.observation_space))
    metadata = getattr(env, "metadata", {})
    for key in () if seen else ("name", "unit"):
        labels = metadata.get(f"observation_{key}s", {})
        label(inputs, key, labels, by_path=has_dict(env.observation_space))
    interface = {
        "inputs": inputs,
        "image": seen,
        "flat_order": [] if seen else flat_order(env.observation_space, inputs),
        "action_parts": list(fields(env.action_space, acting=True)),
        "action_names": [str(name) for name in metadata.get("action_names", [])],
    }
    limits = (
        own._max_episode_steps for own in layers(env) if isinstance(own, gym.wrappers.TimeLimit)
    )
    time_limit = min(limits, default=getattr(getattr(env, "spec", None), "max_episode_steps", None))
    return json.dumps({"interface": interface, "time_limit": time_limit}).encode()


def check_steps(env: gym.Env[Any, Any], table: Any) -> None:
    """Refuses a table P that leaves out what random play is seen to do."""
    env.action_space.seed(0)
    state, _ = env.reset(seed=0)
    for _ in range(CHECKED_STEPS):
        action = int(env.action_space.sample())
        try:
            outcomes = table[int(state)][action]
        except LookupError:
            outcomes = []  # The action is not offered there.
        if not outcomes:
            state, _ = env.reset()
            continue
        after, _, terminated, truncated, _ = env.step(action)
        if not any(chance > 0 and after == stated for chance, stated, *_ in outcomes):
            seen = f"action {action} led from state {state} to {after}"
            raise RefusalError(f"P is not what the environment does: {seen}; use `fieldq train`")
        state = env.reset()[0] if terminated or truncated else after


def dynamics(env: gym.Env[Any, Any]) -> bytes:
    """The environment's table `P[state][action]` of (probability, next, reward, terminated)."""
    inner, states, actions = getattr(env, "unwrapped", env), env.observation_space, env.action_space
    discrete = isinstance(states, spaces.Discrete) and isinstance(actions, spaces.Discrete)
    if not (discrete and hasattr(inner, "P")):
        cure = "it takes Discrete spaces and a table P, as in FrozenLake; or use `fieldq train`"
        raise RefusalError(f"the environment has no known model: {cure}")
    known = gym.wrappers
    watchers = (known.TimeLimit, known.OrderEnforcing, known.RecordEpisodeStatistics)
    for layer in layers(env):
        changes_steps = isinstance(layer, gym.Wrapper) and type(layer).step is not gym.Wrapper.step
        if changes_steps and not isinstance(layer, (*watchers, known.PassiveEnvChecker)):
            raise RefusalError(f"P knows nothing of the wrapper {type(layer).__name__}")

    def entries(table: Any) -> Any:
        return table.items() if isinstance(table, dict) else enumerate(table)

    def index(value: Any, space: Any) -> int:
        if not 0 <= (position := int(value) - int(space.start)) < space.n:
            raise RefusalError(f"P has {value}, which is outside {space}")
        return position

    records = []
    for state, choices in entries(inner.P):
        for action, outcomes in entries(choices):
            place = index(state, states), index(action, actions)
            for outcome in outcomes:
                if len(outcome) != 4:
                    expected = "(probability, next state, reward, terminated)"
                    raise RefusalError(f"P[{state}][{action}] has {outcome!r}, not {expected}")
                probability, after, reward, ends = outcome
                records.append((*place, -1 if ends else index(after, states), probability, reward))
    check_steps(env, inner.P)
    starts = getattr(inner, "initial_state_distrib", None)
    if starts is None:
        firsts = [index(env.reset(seed=seed)[0], states) for seed in range(SAMPLED_STARTS)]
        starts = np.bincount(firsts)
    records += [(state, -1, -1, weight, 0) for state, weight in enumerate(starts)]
    return np.array(records, "<f8").tobytes()


class GlobalRandom:
    """The global generators, which many simulators draw from, ignoring the seed they are given."""

    def __init__(self) -> None:
        self.last_seed = 0

    def seed(self, seed: int) -> None:
        random.seed(seed)
        np.random.seed(seed)
        self.last_seed = seed

    def check(self) -> bool:
        """Whether they have been drawn from since they were last seeded."""
        ours, numpys = random.Random(self.last_seed), np.random.RandomState(self.last_seed)
        is_fresh = pickle.dumps(numpys.get_state()) == pickle.dumps(np.random.get_state())
        return not (is_fresh and ours.getstate() == random.getstate())


GLOBAL_RANDOM = GlobalRandom()


class Lane:
    """One copy of the environment."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        check_depth(env.observation_space)
        check_depth(env.action_space)
        self.env = env
        self.pack = packer(env.observation_space)
        self.unpack = unpacker(env.action_space)
        methods = (getattr(owner, "action_masks", None) for owner in layers(env))
        self.action_masks = next(filter(callable, methods), None)

    def reset(self, seed: int) -> bytes:
        GLOBAL_RANDOM.seed(seed)
        result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise RefusalError("reset() must return (observation, info), as in Gymnasium")
        return self.reply(result[0], 0.0, 0, result[1])

    def step(self, values: Sequence[float]) -> bytes:
        result = self.env.step(self.unpack(values))
        if len(result) != 5:
            expected = "(observation, reward, terminated, truncated, info)"
            raise RefusalError(f"step() must return {expected}, as in Gymnasium")
        observation, reward, terminated, truncated, info = result
        if not (terminated or truncated or info or self.action_masks) and type(reward) is float:
            # Most steps are like this, and for a quick simulator the rest is a fifth of their time.
            return OUTCOME(reward, 0) + self.pack(observation)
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
            return OUTCOME(reward, flags) + self.pack(observation)
        nested = len(mask) > 0 and hasattr(mask[0], "__len__")
        allowed = np.asarray(np.hstack(mask) if nested else mask, bool)
        entries = struct.pack("<I", allowed.size) + allowed.tobytes()
        return OUTCOME(reward, flags | MASKED) + self.pack(observation) + entries


def serve(target: str, make: Callable[[], gym.Env[Any, Any]], lanes: dict[int, Lane]) -> None:
    try:
        lanes[0] = Lane(make())
    except gym.error.UnregisteredEnv as error:
        raise RefusalError(f"unknown environment gym:{target}: {error}") from None
    send(0, describe(lanes[0].env))
    command = struct.Struct(f"<III{len(list(fields(lanes[0].env.action_space, acting=True)))}f")
    while count := int.from_bytes(REQUESTS.read(4), "little"):
        if count == DYNAMICS:
            send(0, dynamics(lanes[0].env))
            continue
        if count == SHARES_RANDOM:
            send(0, bytes([GLOBAL_RANDOM.check()]))
            continue
        replies = []
        for lane, stepping, seed, *values in command.iter_unpack(
            REQUESTS.read(command.size * count)
        ):
            if lane not in lanes:
                lanes[lane] = Lane(make())
            replies.append(lanes[lane].step(values) if stepping else lanes[lane].reset(seed))
        send(0, b"".join(replies))


def main() -> None:
    faulthandler.enable()
    target, horizon, given = sys.argv[1:]
    # TOML has no value for nothing.
    arguments = {
        name: None if value == "None" else value for name, value in json.loads(given).items()
    }
    del sys.argv[1:]
    lanes: dict[int, Lane] = {}
    try:
        serve(target, find_maker(target, int(horizon) or None, arguments), lanes)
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
