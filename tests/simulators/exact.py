"""Exact answers about a Gymnasium task that has a table P, as JSON.

solve ID GAMMA [ACTIONS]  the best values by policy iteration, or those of the listed actions
csv ID                    its allowed transitions as the text of a CSV file
"""

import json
import sys

import gymnasium as gym
import numpy as np


def solve(task, gamma, actions):
    states, count = task.observation_space.n, task.action_space.n
    moves, rewards = np.zeros((states, count, states)), np.zeros((states, count))
    for state, choices in task.P.items():
        for action, outcomes in choices.items():
            for probability, after, reward, ends in outcomes:
                moves[state, action, after] += probability * (not ends)
                rewards[state, action] += probability * reward
    every = np.arange(states)
    policy = np.zeros(states, int) if actions is None else np.array(actions)
    while True:
        system = np.eye(states) - gamma * moves[every, policy]
        values = np.linalg.solve(system, rewards[every, policy])
        q_values = rewards + gamma * moves @ values
        better = q_values.max(1) > values + 1e-12
        if actions is not None or not better.any():
            start = values @ task.initial_state_distrib
            return {"values": values.tolist(), "q_values": q_values.tolist(), "start_value": start}
        policy = np.where(better, q_values.argmax(1), policy)


def to_csv(task):
    rows = ["state,action,probability,next_state,reward,terminated,start"]
    for state, choices in task.P.items():
        for action in np.flatnonzero(task.action_mask(state)):
            start = task.initial_state_distrib[state]
            rows += [",".join(map(str, (state, action, *o, start))) for o in choices[action]]
    return "\n".join(rows)


command, name, *rest = sys.argv[1:]
task = gym.make(name).unwrapped
if command == "csv":
    print(json.dumps(to_csv(task)))
else:
    print(json.dumps(solve(task, float(rest[0]), json.loads(rest[1]) if rest[1:] else None)))
