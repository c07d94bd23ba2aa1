from os import PathLike
from typing import Any, final

__all__ = ["Policy"]

@final
class Policy:
    """A running policy. It neither explores nor learns.

    A file that cannot be read raises OSError. A damaged one, or a bad observation or mask, raises
    ValueError with the cause.
    """

    def __new__(cls, path: str | PathLike[str]) -> Policy:
        """Checks the file, and runs its known answers."""

    def act(self, observation: object, mask: object | None = None) -> Any:
        """The best allowed action, ready for `env.step`. With a history, this is one step.

        Both arguments are as the environment gives them. The action is a number, a NumPy array,
        or a tuple or dictionary of those.
        """

    def q_values(self, observation: object) -> list[float]:
        """The value of each action, in units of reward. This is no step."""

    def start_episode(self) -> None:
        """Forgets the history of observations, if the policy keeps one."""

    @property
    def input_names(self) -> list[str]:
        """The name of each input, or else its place, in the order that firmware passes them."""

    @property
    def action_names(self) -> list[str]:
        """The name of each action, or none."""

    @property
    def fingerprint(self) -> int:
        """Equal for two policies that can take each other's place."""

    @property
    def policy_bytes(self) -> int:
        """The flash that the policy takes on a board."""

    @property
    def ram_bytes(self) -> int:
        """The RAM that it runs in."""
