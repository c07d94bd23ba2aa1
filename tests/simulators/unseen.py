"""Five tasks that played no part in choosing the default settings, each with a simple rule.

As a program, this prints the mean return of each rule over 1,000 episodes, as JSON.
"""

import json
import math
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Task(gym.Env):
    """A simulator that has `start`, `advance`, `observe`, `rule` and a number of `steps`."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        self.start(self.np_random)
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        reward, terminated = self.advance(action, self.np_random)
        return self.observe(), reward, terminated, self.time >= self.steps, {}


class Irrigation(Task):
    """Water a bed every six hours from a rain tank. Falling air pressure foretells rain."""

    steps = 240
    litres = (0, 10, 25, 60)
    observation_space = spaces.Dict(
        soil=spaces.Box(0, 0.5, (1,)),
        pressure=spaces.Box(90_000, 110_000, (1,)),
        tank=spaces.Box(0, 600, (1,)),
        quarter=spaces.Discrete(4),
    )
    action_space = spaces.Discrete(4)
    metadata: ClassVar = {"observation_units": {"soil": "m3/m3", "pressure": "Pa", "tank": "L"}}

    def start(self, random):
        self.soil, self.tank, self.pressure = random.uniform(0.2, 0.3), 400.0, 101_300.0

    def observe(self):
        readings = {"soil": [self.soil], "pressure": [self.pressure], "tank": [self.tank]}
        return {**readings, "quarter": self.time % 4}

    def action_masks(self):
        return [litres <= self.tank for litres in self.litres]

    def advance(self, action, random):
        rain = random.exponential(8) * (self.pressure < 100_700)
        self.pressure += 0.15 * (101_300 - self.pressure) + random.normal(0, 350)
        loss = (0.1, 0.3, 0.6, 0.2)[(self.time - 1) % 4]
        self.tank = min(600, self.tank - self.litres[action] + 8 * rain)
        gain = 0.0015 * self.litres[action] * (1 - loss) + 0.004 * rain
        self.soil = min(0.5, self.soil * (0.99 - 0.08 * loss) + gain)
        return 12 * math.exp(-(((self.soil - 0.27) / 0.06) ** 2)), False

    def rule(self):
        return 2 if self.soil < 0.26 and self.tank >= 25 else 0


class Junction(Task):
    """Switch a traffic light every five seconds. A change stops both roads for that long."""

    steps = 360
    observation_space = spaces.Tuple(
        [spaces.Box(0, 40, (2,)), spaces.Discrete(2), spaces.Box(0, 2000, (2,))]
    )
    action_space = spaces.Discrete(2)
    metadata: ClassVar = {"observation_units": ["cars", "cars", "", "cars/h", "cars/h"]}

    def start(self, random):
        self.queues, self.green = np.zeros(2), 0
        self.flows = random.uniform([300, 100], [900, 500])

    def observe(self):
        return self.queues, self.green, self.flows

    def advance(self, action, random):
        self.queues = np.minimum(40, self.queues + random.poisson(self.flows / 720))
        if action == self.green:
            self.queues[action] = max(0, self.queues[action] - 3)
        self.green = action
        return -5 * self.queues.sum(), False

    def rule(self):
        is_served = self.queues[self.green] == 0 and self.queues[1 - self.green] > 0
        return 1 - self.green if is_served else self.green


class Charger(Task):
    """Charge a 3 Ah cell to 90% in steps of 30 s. Heat wears it, and at 330 K it is ruined."""

    steps = 200
    observation_space = spaces.Box(0, 20_000, (3,))
    action_space = spaces.Box(0, 12, (1,))
    metadata: ClassVar = {
        "observation_names": ["charge", "cell", "air"],
        "observation_units": ["C", "K", "K"],
    }

    def start(self, random):
        self.charge = random.uniform(500, 4000)
        self.cell = self.air = random.uniform(278, 308)

    def observe(self):
        return np.array([self.charge, self.cell, self.air], np.float32)

    def advance(self, action, random):
        amperes = float(action[0])
        ohms = 0.04 * (1 + 2 * (self.charge / 10_800) ** 4) * math.exp((298 - self.cell) / 60)
        self.charge += 30 * amperes
        self.cell += 30 * (amperes**2 * ohms - 0.08 * (self.cell - self.air)) / 45
        if self.cell > 330:
            return -20_000.0, True
        return -30 - 4 * max(0, self.cell - 313) ** 2, self.charge >= 9720

    def rule(self):
        return [9.0 if self.cell < 312 else 4.0]


class Levitator(Task):
    """Hold a 20 g ball 8 mm below a magnet, in steps of 5 ms. The coil's current lags."""

    steps = 300
    observation_space = spaces.Dict(
        gap=spaces.Box(0, 0.02, (1,)),
        speed=spaces.Box(-2, 2, (1,)),
        coil=spaces.Box(0, 2000, (1,)),
    )
    action_space = spaces.Box(0, 12, (1,))
    metadata: ClassVar = {"observation_units": {"gap": "m", "speed": "m/s", "coil": "mA"}}

    def start(self, random):
        self.gap, self.speed, self.amperes = random.uniform(0.007, 0.009), 0.0, 0.6

    def observe(self):
        return {"gap": [self.gap], "speed": [self.speed], "coil": [1000 * self.amperes]}

    def advance(self, action, random):
        draught = random.normal(0, 0.3)
        for _ in range(5):
            self.amperes += 0.001 * (float(action[0]) - 10 * self.amperes) / 0.08
            lift = 9.81 * (self.amperes / 0.6 * 0.008 / self.gap) ** 2
            self.speed += 0.001 * (9.81 - lift + draught)
            self.gap += 0.001 * self.speed
            if not 0.003 < self.gap < 0.014:
                return 0.0, True
        return 0.005 * max(0, 1 - abs(self.gap - 0.008) / 0.004), False

    def rule(self):
        volts = 6 + 2500 * (self.gap - 0.008) + 50 * self.speed - 8 * (self.amperes - 0.6)
        return [min(12, max(0, volts))]


class Governor(Task):
    """Step a processor's clock down or up, and park its radio, every 10 ms. It never ends."""

    steps = math.inf
    hertz = (16e6, 48e6, 96e6, 168e6)
    observation_space = spaces.Dict(
        backlog=spaces.Box(0, 2e7, (1,)),
        clock=spaces.Box(0, 2e8, (1,)),
        busy=spaces.MultiBinary(3),
    )
    action_space = spaces.MultiDiscrete([3, 2], start=[-1, 0])
    metadata: ClassVar = {"observation_units": {"backlog": "cycles", "clock": "Hz"}}

    def start(self, random):
        self.backlog, self.gear, self.busy = 0.0, 1, random.random(3) < 0.3

    def observe(self):
        return {"backlog": [self.backlog], "clock": [self.hertz[self.gear]], "busy": self.busy}

    def advance(self, action, random):
        self.gear = min(3, max(0, self.gear + int(action[0])))
        clock, is_parked = self.hertz[self.gear], action[1] == 1
        work = self.busy @ [1e5, 4e5, 9e5] * random.uniform(0.5, 1.5)
        self.backlog = min(2e7, max(0, self.backlog + work - 0.01 * clock))
        radio = 2e-4 * self.busy[0] if is_parked else 4e-5
        self.busy = self.busy ^ (random.random(3) < np.where(self.busy, 0.1, 0.04))
        return -(3e-4 * (clock / 168e6) ** 2 + radio + 2e-11 * self.backlog), False

    def rule(self):
        shift = 1 if self.backlog > 5e5 else -1 if self.backlog == 0 else 0
        return [shift, int(not self.busy[0])]


def rule_return(task, seed):
    """Up to the 1,000 steps after which fieldq cuts off a task that never ends."""
    task.reset(seed=seed)
    total, ended = 0.0, False
    while not ended and task.time < 1000:
        _, reward, terminated, truncated, _ = task.step(task.rule())
        total, ended = total + reward, terminated or truncated
    return total


if __name__ == "__main__":
    tasks = {task.__name__: task() for task in Task.__subclasses__()}
    seeds = range(1000)
    means = {name: np.mean([rule_return(task, s) for s in seeds]) for name, task in tasks.items()}
    print(json.dumps(means))
