"""A solar sensor node that chooses its sleep interval each hour, and a rule for it.

Winter brings less light, and a cold cell that browns out under a load that it bore in summer.
The node has no thermometer and no calendar, so a fixed rule must be careful all year.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]

SLEEP_MINUTES = (60, 15, 5, 2)
LEAST_BATTERY = (0, 10, 20, 30)  # %, that each interval needs

CAPACITY = 40.0  # mAh, of a lithium-ion coin cell
RESTART = 4.0  # mAh, at which the supervisor turns the power back on
SLEEP_CURRENT = 0.2  # mA
READING_CHARGE = 0.05  # mAh, to measure and send
SAG = 1.2  # mAh out of reach for each reading an hour, at 0 °C; it doubles with 10 °C less
PANEL_CURRENT = 16.0  # mA, under a clear sky with the sun overhead
LATITUDE = math.radians(52)
MIDSUMMER = 172  # the day of the year
DEAD_COST = 3.0  # for each missed hour; the best hour earns 1


def allowed(observation: Observation) -> list[bool]:
    """The intervals that the battery allows."""
    battery = float(observation[0])
    return [battery >= least for least in LEAST_BATTERY]


class SolarNode(gym.Env[Observation, np.int64]):
    """Runs for `days`, while the season goes from `first_day` of the year to `last_day`.

    An hour earns the root of its share of the most readings. `info` holds the episode's `readings`
    and `hours_dead` so far, and `lost_power` if the node was off before this observation.
    """

    metadata = {  # noqa: RUF012 (Gymnasium declares it for each instance)
        "observation_names": ["battery", "panel", "hour"],
        "observation_units": ["%", "mA", "h"],
        "action_names": [f"sleep_{minutes}_min" for minutes in SLEEP_MINUTES],
    }

    def __init__(
        self, days: int = 20, first_day: int = MIDSUMMER, last_day: int = MIDSUMMER
    ) -> None:
        self.hours, self.first_day, self.last_day = 24 * days, first_day, last_day
        high = np.array((100, PANEL_CURRENT, 23), np.float32)
        self.observation_space = gym.spaces.Box(np.zeros_like(high), high)
        self.action_space = gym.spaces.Discrete(len(SLEEP_MINUTES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.hour = self.readings = self.hours_dead = 0
        self.charge = CAPACITY * self.np_random.uniform(0.2, 1)
        self.cloud = self.np_random.normal()
        self.panel = 0.0
        return self.observe(lost_power=False)

    def step(self, action: int | np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        readings = 60 // SLEEP_MINUTES[action]
        # A cell recovers slowly between transmissions, so it is flat before it is empty.
        celsius = 6 + 16 * self.season() - 3 * math.cos(math.tau * self.hour / 24)
        out_of_reach = SAG * readings * 2 ** (-celsius / 10)
        self.pass_hour(SLEEP_CURRENT + READING_CHARGE * readings)
        lost_power = self.charge <= out_of_reach
        if lost_power:
            # A dead node decides nothing, so this step lasts until the power is back.
            missed = 1
            while self.charge < RESTART and self.hour < self.hours:
                self.pass_hour(0)
                missed += 1
            self.hours_dead += missed
            reward = -DEAD_COST * missed
        else:
            self.readings += readings
            reward = math.sqrt(SLEEP_MINUTES[-1] / SLEEP_MINUTES[action])
        observation, info = self.observe(lost_power)
        return observation, reward, False, self.hour == self.hours, info

    def season(self) -> float:
        """From 1 at midsummer to -1 at midwinter."""
        day = self.first_day + (self.last_day - self.first_day) * self.hour / self.hours
        return math.cos(math.tau * (day - MIDSUMMER) / 365)

    def pass_hour(self, load: float) -> None:
        """Draws `load` mA for an hour, and moves the sun and the clouds on."""
        self.charge = min(max(self.charge + self.panel - load, 0), CAPACITY)
        self.hour += 1
        # The weather lasts for about a day, and lets through from 15% to all of the light.
        self.cloud = 0.96 * self.cloud + 0.28 * self.np_random.normal()
        sky = 0.15 + 0.85 / (1 + math.exp(2 * self.cloud))
        declination = math.radians(23.4) * self.season()
        swing = math.cos(LATITUDE) * math.cos(declination) * math.cos(math.tau * self.hour / 24)
        height = math.sin(LATITUDE) * math.sin(declination) - swing
        self.panel = PANEL_CURRENT * sky * max(height, 0)

    def observe(self, lost_power: bool) -> tuple[Observation, dict[str, Any]]:
        battery = 100 * self.charge / CAPACITY
        observation = np.array((battery, self.panel, self.hour % 24), np.float32)
        return observation, {
            "action_mask": allowed(observation),
            "lost_power": lost_power,
            "readings": self.readings,
            "hours_dead": self.hours_dead,
        }


def rule(observation: Observation) -> int:
    """Sleeps less with more charge, and counts on the sun that shines or is due.

    The constants come from a search for the best mean return from summer into winter.
    """
    battery, panel, hour = map(float, observation)
    outlook = battery + 5.3 * panel + 8.9 * math.cos(math.tau * (hour - 10.7) / 24)
    wanted = sum(outlook >= threshold for threshold in (33, 78, 126))
    return min(wanted, sum(allowed(observation)) - 1)
