"""Trains the robot, and drives it from a main loop in C on an emulated Cortex-M0."""

from pathlib import Path

from .. import board
from ..job import Job, play, source
from .simulator import VOLTS, Balancer, Observation, rule

HERE = Path(__file__).parent
SHOWN = ("falls", "speed_error", "joules")


def main() -> None:
    job = Job.from_arguments("balancer", __doc__)
    steps, episodes = (["--steps", 200_000, "--margin", 0.05], 100) if job.is_short else ([], 200)
    options = ["--config", HERE / "run.toml", "--budget", "4KiB", "--seed", job.seed, *steps]
    job.fieldq("train", source(Balancer), *options, "--out", "run")
    counts = job.fieldq("bench", "run/policy.fqp", "--emulate", "microbit")

    first = 1000 * (1 + job.seed)
    robot, seeds = Balancer(), range(first, first + episodes)
    with board.boot(board.build(job, "run/policy.fqp", HERE)) as exchange:

        def firmware(observation: Observation) -> int:
            return VOLTS.index(round(exchange(*observation, robot.steps == 0), 1))

        learned = play(robot, firmware, seeds, SHOWN)
    cost = {
        "bytes": (job.out / "run/policy.fqp").stat().st_size,
        "instructions": counts["worst_case_instructions"],
    }
    rows = {"cascade": play(robot, rule, seeds, SHOWN), "network in C": learned | cost}
    job.report(rows, winner="network in C", rule="cascade")


main()
