"""Prints the scalars that TensorBoard's own reader finds in a folder, as JSON."""

import json
import sys

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

events = EventAccumulator(sys.argv[1]).Reload()
tags = events.Tags()["scalars"]
print(json.dumps({tag: [[row.step, row.value] for row in events.Scalars(tag)] for tag in tags}))
