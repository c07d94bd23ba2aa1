"""Tasks whose dynamics an argument changes, as the world may after a policy is flashed."""

import gymnasium as gym
import unseen
from gymnasium.envs.classic_control import CartPoleEnv, MountainCarEnv


class Limited(gym.wrappers.TimeLimit):
    @property
    def spec(self):
        return gym.envs.registration.EnvSpec("drift", max_episode_steps=self._max_episode_steps)


class WeakMotor(Limited):
    """CartPole, whose motor pushes to the right with `right` newtons and to the left with 10."""

    def __init__(self, right=10.0):
        super().__init__(CartPoleEnv(), 500)
        self.forces = (10.0, right)

    def step(self, action):
        self.unwrapped.force_mag = self.forces[action]
        return super().step(action)


class Headwind(Limited):
    """MountainCar, where a `wind` takes that much from the velocity in each step."""

    def __init__(self, wind=0.0):
        super().__init__(MountainCarEnv(), 200)
        self.wind = wind

    def step(self, action):
        position, velocity = self.unwrapped.state
        self.unwrapped.state = (position, velocity - self.wind)
        return super().step(action)


class Levitator(unseen.Levitator):
    """The magnet's supply gives this `share` of the voltage that is asked for."""

    def __init__(self, share=1.0):
        self.share = share

    def advance(self, action, random):
        return super().advance(action * self.share, random)


class Charger(unseen.Charger):
    """The charger gives this `share` of the current that is asked for."""

    def __init__(self, share=1.0):
        self.share = share

    def advance(self, action, random):
        return super().advance(action * self.share, random)
