"""Trains a table for summer, and lets it learn on into winter, in C on an emulated Cortex-M0."""

import random
from pathlib import Path

from .. import board
from ..job import Job, play, source
from .simulator import SLEEP_MINUTES, Observation, SolarNode, rule

HERE = Path(__file__).parent
SHOWN = ("readings", "hours_dead")
# The share of wakings at which the power fails while flash is written.
CUT_SHARE = 0.05


class Node:
    """The firmware, which boots anew for each decision."""

    def __init__(self, exchange: board.Exchange, world: SolarNode, seed: int) -> None:
        self.exchange, self.world, self.random = exchange, world, random.Random(seed)
        self.readings = self.hours_dead = self.boots = self.cuts = 0

    def decide(self, observation: Observation) -> int:
        world = self.world
        counts = world.readings - self.readings, world.hours_dead - self.hours_dead
        self.readings, self.hours_dead = world.readings, world.hours_dead
        while True:
            words_left = self.random.randrange(12) if self.random.random() < CUT_SHARE else -1
            minutes = self.exchange(*observation, 3600 * world.hour, *counts, words_left)
            self.boots += 1
            if minutes:
                return SLEEP_MINUTES.index(round(minutes))
            self.cuts += 1


def main() -> None:
    job = Job.from_arguments("solar_node", __doc__)
    options = ["--config", HERE / "run.toml", "--seed", job.seed]
    job.fieldq("train", source(SolarNode), *options, "--out", "run")

    # The short form hurries from midsummer to midwinter.
    days, last_day = (63, 355) if job.is_short else (210, 382)
    world, seed = SolarNode(days=days, last_day=last_day), 1000 + job.seed
    season = ["--env-arg", f"days={days}", "--env-arg", f"last_day={last_day}"]
    once = ["--horizon", 24 * days, "--episodes", 1, "--seed", seed]
    frozen = job.fieldq("eval", "run/policy.fqp", "--env", source(SolarNode), *season, *once)

    with board.boot(board.build(job, "run/policy.fqp", HERE)) as exchange:
        node = Node(exchange, world, seed)
        learning = play(world, node.decide, [seed], SHOWN)
    rows = {
        "rule": play(world, rule, [seed], SHOWN),
        "table, frozen": {"return": frozen["mean_return"]},
        "table, learning in C": learning | {"boots": node.boots, "power_cuts": node.cuts},
    }
    job.report(rows, winner="table, learning in C", rule="rule")


main()
