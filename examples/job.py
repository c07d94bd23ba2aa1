"""What the jobs share: their options, running `fieldq`, playing a rule, and the last table."""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import gymnasium as gym

Figures = Mapping[str, float]


@dataclass(frozen=True)
class Job:
    """One run of a job."""

    out: Path
    seed: int
    is_short: bool

    @classmethod
    def from_arguments(cls, name: str, description: str | None) -> "Job":
        parser = argparse.ArgumentParser(f"python -m examples.{name}", description=description)
        parser.add_argument("--out", type=Path, default=Path("runs", name), help="a new folder")
        parser.add_argument("--seed", type=int, default=0, help="decides training")
        parser.add_argument("--short", action="store_true", help="the same steps, but fewer")
        options = parser.parse_args()
        if options.out.exists():
            parser.error(f"{options.out} exists; remove it, or choose another --out")
        options.out.mkdir(parents=True)
        return cls(options.out.resolve(), options.seed, options.short)

    def run(self, *words: object) -> str:
        """The output of a command that runs in the job's folder. A failure ends the job."""
        command = [str(word) for word in words]
        print("$", shlex.join(command), file=sys.stderr)
        done = subprocess.run(command, cwd=self.out, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout}{command[0]} failed")
        return done.stdout

    def fieldq(self, *words: object) -> Any:
        """The result of a `fieldq` command."""
        return json.loads(self.run("fieldq", *words, "--json"))

    def report(self, rows: Mapping[str, Figures], *, winner: str, rule: str) -> None:
        """Prints and saves the table, and fails unless the winner's return is above the rule's."""
        (self.out / "result.json").write_text(json.dumps(rows, indent=2))
        columns = list({key: None for figures in rows.values() for key in figures})
        width = max(map(len, rows))
        print("", " ".join([" " * width, *(f"{column:>12}" for column in columns)]), sep="\n")
        for name, figures in rows.items():
            cells = (f"{figures[key]:12.5g}" if key in figures else " " * 12 for key in columns)
            print(name.ljust(width), *cells)
        if rows[winner]["return"] <= rows[rule]["return"]:
            sys.exit(f"`{winner}` did not beat `{rule}`")


def source(simulator: type) -> str:
    """What `fieldq` calls this class of environment."""
    return f"gym:{sys.modules[simulator.__module__].__file__}:{simulator.__name__}"


def play(
    env: gym.Env[Any, Any], act: Callable[[Any], Any], seeds: Iterable[int], shown: Iterable[str]
) -> dict[str, float]:
    """Plays an episode for each seed, for the mean return and the means of its last `info`."""

    def episode(seed: int) -> dict[str, Any]:
        (observation, info), total, is_over = env.reset(seed=seed), 0.0, False
        while not is_over:
            observation, reward, terminated, truncated, info = env.step(act(observation))
            total, is_over = total + float(reward), terminated or truncated
        return info | {"return": total}

    episodes = [episode(seed) for seed in seeds]
    return {key: fmean(figures[key] for figures in episodes) for key in ("return", *shown)}
