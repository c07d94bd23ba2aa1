"""A LoRa sensor's uplinks at 868 MHz, and the adaptive data rate (ADR) rule to beat."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]

UPLINKS = 96  # an episode is a day, with one every 15 minutes
FRAME_BYTES = 23
READING_MJ = 600.0  # the most energy that a delivered reading is worth
FULL_DBM = 14
NOISE_DBM = -117.0  # thermal noise in 125 kHz, and a noise figure of 6 dB
CAPTURE_DB = 6.0  # a frame survives a collision if it is this much the stronger
SHADOW_DB, SHADOW_MEMORY = 5.0, 0.97


@dataclass(frozen=True)
class Radio:
    """A spreading factor and a transmit power."""

    sf: int
    dbm: int

    @cached_property
    def air_ms(self) -> float:
        """Semtech's formula: 125 kHz, rate 4/5, 8 symbols of preamble, a header and a CRC."""
        bits = self.sf - 2 if self.sf >= 11 else self.sf  # low data rate optimisation
        blocks = math.ceil((8 * FRAME_BYTES - 4 * self.sf + 44) / (4 * bits))
        return (12.25 + 8 + 5 * blocks) * (1 << self.sf) / 125

    @cached_property
    def mj(self) -> float:
        """40 mW for the radio itself, and an amplifier that is 25% efficient."""
        return (40 + 10 ** (self.dbm / 10) / 0.25) * self.air_ms / 1000

    @cached_property
    def floor_db(self) -> float:
        """The least SNR that the gateway demodulates."""
        return 10 - 2.5 * self.sf


# ADR's ladder, cheapest first. Less power at a slower rate would cost more for the same range.
RADIOS = [Radio(7, 2), Radio(7, 8), *(Radio(sf, FULL_DBM) for sf in range(7, 13))]


class Uplink(gym.Env[Observation, np.int64]):
    """One step is one confirmed uplink. The defaults are what was assumed before deployment."""

    metadata = {  # noqa: RUF012 (Gymnasium declares it as an instance variable)
        "observation_names": ["snr", "misses"],
        "observation_units": ["dB", "uplinks"],
        "action_names": [f"SF{radio.sf} {radio.dbm}dBm" for radio in RADIOS],
    }

    def __init__(
        self,
        km: Sequence[float] = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0),
        wall_db: float = 0.0,
        rice_k: float = 10.0,
        frames_per_s: Sequence[float] = (0.01,) * 6,
        reading_mj: float = READING_MJ,
    ) -> None:
        """A day is spent at one of the distances. Others' traffic is given for SF7 to SF12."""
        self.km, self.wall_db, self.rice_k = km, wall_db, rice_k
        self.frames_per_s, self.reading_mj = frames_per_s, reading_mj
        low, high = np.array([[-60, 0], [60, UPLINKS]], np.float32)
        self.observation_space = gym.spaces.Box(low, high)
        self.action_space = gym.spaces.Discrete(len(RADIOS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        loss_db = 120.5 + 37.6 * math.log10(self.np_random.choice(self.km)) + self.wall_db
        self.site_db = FULL_DBM - loss_db - NOISE_DBM
        self.shadow_db = self.np_random.normal(0, SHADOW_DB)
        # Yesterday's estimate, which is a little off.
        self.estimate_db = self.site_db + self.shadow_db + self.np_random.normal(0, 2)
        self.misses = self.sent = 0
        return self.observe(), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        radio = RADIOS[action]
        # Every action draws the same numbers, so two policies meet the same day on the same seed.
        drift, real, imaginary, other = self.np_random.standard_normal(4).tolist()
        chance = self.np_random.random()

        self.shadow_db *= SHADOW_MEMORY
        self.shadow_db += SHADOW_DB * math.sqrt(1 - SHADOW_MEMORY**2) * drift
        fading = ((math.sqrt(2 * self.rice_k) + real) ** 2 + imaginary**2) / (2 * self.rice_k + 2)
        full_db = self.site_db + self.shadow_db + 10 * math.log10(fading)
        spare_db = full_db + radio.dbm - FULL_DBM - radio.floor_db

        # Pure ALOHA: any frame that starts within one air time, before or after, overlaps.
        overlaps = 2 * radio.air_ms / 1000 * self.frames_per_s[radio.sf - 7]
        is_drowned = chance > math.exp(-overlaps) and spare_db < 10 + 6 * other + CAPTURE_DB
        is_delivered = spare_db >= 0 and not is_drowned

        if is_delivered:  # only an acknowledgement tells the board its SNR
            self.estimate_db += 0.3 * (full_db - self.estimate_db)
        self.misses = 0 if is_delivered else self.misses + 1
        self.sent += 1
        reward = is_delivered - radio.mj / self.reading_mj
        return self.observe(), reward, False, self.sent == UPLINKS, {}

    def observe(self) -> Observation:
        """The smoothed SNR as it would be at full power, and the uplinks lost in a row."""
        return np.array([min(max(self.estimate_db, -60), 60), self.misses], np.float32)


@dataclass(frozen=True)
class Adr:
    """The cheapest setting that leaves a margin, with more margin after each miss."""

    margin_db: float = 10
    backoff_db: float = 2
    sfs: Sequence[int] = (7, 8, 9, 10, 11, 12)

    def __call__(self, observation: Observation) -> int:
        snr_db, misses = observation.tolist()
        snr_db -= self.margin_db + self.backoff_db * misses
        allowed = [radio for radio in RADIOS if radio.sf in self.sfs]
        enough = (radio for radio in allowed if snr_db + radio.dbm - FULL_DBM >= radio.floor_db)
        return RADIOS.index(next(enough, allowed[-1]))


# The best of a grid on the real deployment. It avoids the crowded SF10 and the costly SF12.
TUNED_ADR = Adr(margin_db=10, backoff_db=2, sfs=(7, 8, 9, 11))
