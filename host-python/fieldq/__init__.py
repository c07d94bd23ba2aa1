"""Acts with a fieldq policy, by the same code as a board.

policy = fieldq.Policy("runs/pole/policy.fqp")
observation, reward, terminated, truncated, info = env.step(policy.act(observation))
"""

from fieldq._native import Policy

__all__ = ["Policy"]
