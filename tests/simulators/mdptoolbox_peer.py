"""Times pymdptoolbox's value iteration on a CSV of transitions: FILE GAMMA TOLERANCE."""

import json
import sys
import time
import warnings

import numpy as np
from mdptoolbox import mdp
from scipy import sparse

warnings.simplefilter("ignore")
rows = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
(state, action, after), (probability, reward) = rows[:, :3].T.astype(int), rows[:, 3:].T
states, actions = state.max() + 1, action.max() + 1
rewards = np.zeros((states, actions))
np.add.at(rewards, (state, action), probability * reward)
moves = [
    sparse.csr_matrix((probability[own], (state[own], after[own])), (states, states))
    for own in (action == a for a in range(actions))
]

# It takes sparse matrices or a dense array. Which is faster to set up depends on the size.
timings = []
for form in (moves, np.stack([matrix.toarray() for matrix in moves])):
    started = time.perf_counter()
    solver = mdp.ValueIteration(form, rewards, float(sys.argv[2]), float(sys.argv[3]))
    ready = time.perf_counter()
    solver.run()
    ended = time.perf_counter()
    timings.append({"seconds": ended - started, "run_seconds": ended - ready})
best = {key: min(timing[key] for timing in timings) for key in timings[0]}
print(json.dumps({**best, "values": solver.V}))
