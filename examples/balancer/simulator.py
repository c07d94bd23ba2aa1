"""A two-wheeled robot that drives at an ordered speed, and a cascade controller for it.

Half of its trips carry a heavy load on a high shelf, and no sensor tells which. Gains that suit
the loaded robot make the empty one shake, so fixed gains are a compromise.
"""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float32]

VOLTS = (-7.2, -3.6, 0.0, 3.6, 7.2)
TICK = 0.01  # s, of the integration, and from a reading until its command reaches the motors
TICKS = 4  # in a decision
STEPS = 250  # in an episode
FALLEN = 0.7  # rad

GRAVITY = 9.81  # m/s²
BODY_MASS, BODY_HEIGHT, BODY_INERTIA = 0.8, 0.05, 0.002  # kg, m above the axle, kg m²
PAYLOADS, SHELF_HEIGHT = (0.75, 1.5), 0.3  # kg from lightest to heaviest, m above the axle
WHEEL_MASS, WHEEL_RADIUS = 0.2, 0.04  # kg of both with their spin's inertia, m
MOTOR_CONSTANT = 0.25  # V s/rad and N m/A, at the wheel
RESISTANCE = 2.5  # ohm, of both motors in parallel
FRICTION = 0.04  # N m in both gearboxes, which makes a dead band of 0.4 V

SHOVES_PER_SECOND, HARDEST_SHOVE, SHOVE_HEIGHT = 0.5, 0.2, 0.1  # 1/s, N s, m above the axle
FASTEST_ORDER, ORDER_STEPS = 0.6, 50  # m/s, and how long an order stands
NOISE = (0.005, 0.03, 0.01)  # the deviation of each sensor, in its unit


class Balancer(gym.Env[Observation, np.int64]):
    """Earns 1 for each step upright, less its speed error in m/s and the motors' heat in J.

    `info` holds the episode's figures so far: `falls` (0 or 1), the mean `speed_error` in m/s,
    and the `joules` of heat.
    """

    metadata = {  # noqa: RUF012 (Gymnasium declares it for each instance)
        "observation_names": ["tilt", "tilt_rate", "wheel_speed", "ordered_speed", "last_voltage"],
        "observation_units": ["rad", "rad/s", "m/s", "m/s", "V"],
        "action_names": ["full_back", "half_back", "brake", "half_ahead", "full_ahead"],
    }

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (5,), np.float32)
        self.action_space = gym.spaces.Discrete(len(VOLTS))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        random = self.np_random
        payload = random.uniform(*PAYLOADS) if random.random() < 0.5 else 0.0
        self.mass = BODY_MASS + WHEEL_MASS + payload
        self.moment = BODY_MASS * BODY_HEIGHT + payload * SHELF_HEIGHT
        self.inertia = BODY_INERTIA + BODY_MASS * BODY_HEIGHT**2 + payload * SHELF_HEIGHT**2
        self.tilt = random.uniform(-0.1, 0.1)
        self.rate = self.speed = self.volts = self.errors = self.joules = 0.0
        self.steps = 0
        # Drawn at once, which is quicker, and every controller meets the same shoves.
        is_shoved = random.random(STEPS) < SHOVES_PER_SECOND * TICK * TICKS
        self.shoves = (is_shoved * random.uniform(-HARDEST_SHOVE, HARDEST_SHOVE, STEPS)).tolist()
        orders = random.uniform(-FASTEST_ORDER, FASTEST_ORDER, STEPS // ORDER_STEPS + 1)
        self.orders = orders.tolist()
        self.noise = random.normal(0, (*NOISE, 0, 0), (STEPS + 1, 5)).astype(np.float32)
        return self.observe(), {}

    def step(self, action: int | np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        force = self.shoves[self.steps] / (TICK * TICKS)
        joules = self.move(force)
        self.volts = VOLTS[action]
        for _ in range(TICKS - 1):
            joules += self.move(force)
        error = abs(self.speed - self.orders[self.steps // ORDER_STEPS])
        self.steps += 1
        self.errors += error
        self.joules += joules
        has_fallen = abs(self.tilt) > FALLEN
        reward = 0.0 if has_fallen else 1 - error - joules
        info = {
            "falls": int(has_fallen),
            "speed_error": self.errors / self.steps,
            "joules": self.joules,
        }
        return self.observe(), reward, has_fallen, self.steps == STEPS, info

    def move(self, force: float) -> float:
        """Advances a pendulum on wheels by one tick, and returns the motors' heat."""
        sin, cos = math.sin(self.tilt), math.cos(self.tilt)
        spin = self.speed / WHEEL_RADIUS - self.rate
        current = (self.volts - MOTOR_CONSTANT * spin) / RESISTANCE
        torque = MOTOR_CONSTANT * current - FRICTION * math.tanh(spin)
        push = torque / WHEEL_RADIUS + self.moment * sin * self.rate**2 + force
        turn = self.moment * GRAVITY * sin - torque + force * SHOVE_HEIGHT * cos
        coupling = self.moment * cos
        scale = TICK / (self.mass * self.inertia - coupling**2)
        self.speed += scale * (self.inertia * push - coupling * turn)
        self.rate += scale * (self.mass * turn - coupling * push)
        self.tilt += TICK * self.rate
        return current**2 * RESISTANCE * TICK

    def observe(self) -> Observation:
        # The encoders sit on the body, so they count its turning too.
        speed = self.speed - WHEEL_RADIUS * self.rate
        order = self.orders[self.steps // ORDER_STEPS]
        exact = np.array((self.tilt, self.rate, speed, order, self.volts), np.float32)
        observation: Observation = exact + self.noise[self.steps]
        return observation


def rule(observation: Observation) -> int:
    """A cascade: the speed error asks for a lean, and a PD loop on the tilt holds it.

    The constants come from a search for the best mean return.
    """
    tilt, rate, speed, order, last_volts = map(float, observation)
    lean = 0.086 * (order - speed)
    volts = 18.1 * (tilt - lean) + 1.46 * rate
    # These two make up for the back-EMF and for the delay.
    volts += 4.96 * speed + 0.32 * last_volts
    return min(range(len(VOLTS)), key=lambda action: abs(VOLTS[action] - volts))
