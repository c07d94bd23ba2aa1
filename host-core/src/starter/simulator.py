"""A heated box that should stay at 40 °C. Change it into your own problem."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]

STEP_SECONDS = 10.0
EPISODE_STEPS = 200
HEATER_WATTS = (0.0, 10.0, 30.0)
JOULES_PER_KELVIN = 300.0
LOSS_WATTS_PER_KELVIN = 0.5


class Simulator(gym.Env[Observation, int]):
    """fieldq runs several copies in one process, so all state lives in `self`."""

    # These names go into the policy, and from there into your firmware's header.
    metadata = {  # noqa: RUF012
        "observation_names": ["inside", "outside"],
        "observation_units": ["°C", "°C"],
        "action_names": ["off", "low", "high"],
    }

    def __init__(self, target: float = 40.0) -> None:
        """Set an argument with `--env-arg target=35`, or under `[env_args]` in run.toml."""
        self.target = target
        # Observe what the board's sensors read, in their units. fieldq does the scaling.
        self.observation_space = gym.spaces.Box(-40.0, 125.0, (2,), np.float32)
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(len(HEATER_WATTS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        # Draw all chance from self.np_random, so that a seed repeats its episode.
        self.outside = self.inside = self.np_random.uniform(0.0, 30.0)
        self.steps = 0
        return self.observe(), {}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        watts = HEATER_WATTS[action] - LOSS_WATTS_PER_KELVIN * (self.inside - self.outside)
        self.inside += watts * STEP_SECONDS / JOULES_PER_KELVIN
        self.steps += 1
        reward = -abs(self.inside - self.target)
        # `terminated` means that nothing can follow. A time limit is `truncated`.
        terminated, truncated = False, self.steps >= EPISODE_STEPS
        return self.observe(), reward, terminated, truncated, {}

    def observe(self) -> Observation:
        noise = self.np_random.normal(0.0, 0.1)
        return np.array([self.inside + noise, self.outside], np.float32)
