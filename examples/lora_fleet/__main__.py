"""Six LoRa boards learn at their sites. Merge what they learned, sign it, update and roll back."""

import json
import sys
from pathlib import Path
from statistics import median
from typing import Any

from ..job import Figures, Job, play, source
from .simulator import READING_MJ, TUNED_ADR, UPLINKS, Adr, Uplink

SITES_KM = [0.4, 0.6, 0.9, 1.2, 1.6, 2.0]
# What the plan missed: the sensors are indoors, and a city's meters crowd SF10.
FIELD: dict[str, Any] = {
    "wall_db": 10,
    "rice_k": 0,
    "frames_per_s": [0.3, 0.1, 0.05, 2, 0.02, 0.05],
}
CANARY = 3  # the board that tries each update first
TRIAL_DAYS = 10
TOLERANCE = 5.0  # the return that an update may lose there: it is made for all sites, not that one

job = Job.from_arguments("lora_fleet", __doc__)
practice_days, score_days = (45, 50) if job.is_short else (180, 300)
# Trials decide what is kept, so the score has seeds of its own.
trial_seed = 10_000 + 1000 * job.seed
score_seeds = range(trial_seed + TRIAL_DAYS, trial_seed + TRIAL_DAYS + score_days)


def board(index: int) -> list[str]:
    return ["--emulate", "microbit", "--flash-file", f"board{index}.img"]


def field(km: list[float], **more: float) -> list[str]:
    """The options for the real deployment, at these sites."""
    arguments = {"km": km, **FIELD, **more}
    return [
        f"--env={source(Uplink)}",
        *(f"--env-arg={k}={json.dumps(v, separators=(',', ':'))}" for k, v in arguments.items()),
    ]


def train(name: str, *options: str) -> str:
    settings = [
        "--config",
        Path(__file__).with_name("run.toml"),
        "--count-visits",
        "--steps",
        30_000,
    ]
    job.fieldq("train", source(Uplink), *settings, *options, "--seed", job.seed, "--out", name)
    return f"{name}/policy.fqp"


def sign(policy: str, sequence: int) -> str:
    signed = f"release{sequence}.fqp"
    job.fieldq("sign", policy, "--key", "fleet.key", "--sequence", sequence, "--out", signed)
    return signed


def evaluate(policy: str, options: list[str], seeds: range = score_seeds) -> float:
    result = job.fieldq("eval", policy, *options, "--seed", seeds.start, "--episodes", len(seeds))
    return float(result["mean_return"])


def on_canary(policy: str) -> float:
    options = [*field([SITES_KM[CANARY]]), *board(CANARY)]
    return evaluate(policy, options, range(trial_seed, trial_seed + TRIAL_DAYS))


def try_update(policy: str, before: float) -> tuple[bool, float]:
    """Confirms it after a trial, or rolls back. Gives whether it was kept, and its return."""
    job.fieldq("flash", policy, "--trial", 2 * TRIAL_DAYS * UPLINKS, *board(CANARY))
    after = on_canary(policy)
    is_kept = after >= before - TOLERANCE
    verdict = "confirm" if is_kept else "rollback"
    print(f"{policy} on trial: {after:.2f} against {before:.2f} before, so {verdict}", flush=True)
    job.fieldq(verdict, *board(CANARY))
    return is_kept, after


def figures(total: float, delivered: float) -> Figures:
    """Splits a day's return. With free energy, the return is the number of readings delivered."""
    mj = (delivered - total) * READING_MJ
    return {"return": total, "delivered %": 100 * delivered / UPLINKS, "mJ an uplink": mj / UPLINKS}


def score_rule(rule: Adr) -> Figures:
    envs = (Uplink(SITES_KM, **FIELD, reading_mj=mj) for mj in (READING_MJ, 1e12))
    return figures(*(play(env, rule, score_seeds, ())["return"] for env in envs))


def score_table(policy: str, *place: str) -> Figures:
    total = evaluate(policy, [*field(SITES_KM), *place])
    return figures(total, evaluate(policy, field(SITES_KM, reading_mj=1e12)))


job.fieldq("keygen", "--out", "fleet.key")
first = sign(train("pretrained"), 1)

pulled = [f"board{index}.fqp" for index in range(len(SITES_KM))]
for index, km in enumerate(SITES_KM):
    trust = ["--board", "microbit", "--trust", "fleet.pub"]
    job.fieldq("image", first, *trust, "--out", f"board{index}.img")
    days = ["--episodes", practice_days, "--seed", len(SITES_KM) * job.seed + index]
    job.fieldq("practice", first, *field([km]), *days, *board(index))
    job.fieldq("pull", "--out", pulled[index], *board(index))

job.fieldq("merge", *pulled, "--out", "merged.fqp")
merged = sign("merged.fqp", 2)
is_kept, good = try_update(merged, before=on_canary(first))
if not is_kept:
    sys.exit("the merged table failed its trial")
for index in range(len(SITES_KM)):
    if index != CANARY:
        job.fieldq("flash", merged, *board(index))

# Someone gave a reading's worth in joules. The table is valid and signed, and hoards energy.
bad = sign(train("mistaken", f"--env-arg=reading_mj={READING_MJ / 1000}"), 3)
is_kept, _ = try_update(bad, before=good)
job.fieldq("pull", "--out", "restored.fqp", *board(CANARY))
is_same = (job.out / "restored.fqp").read_bytes() == (job.out / merged).read_bytes()
if is_kept or not is_same or on_canary(merged) != good:
    sys.exit("the bad update was not rolled back")
print(f"{merged} is back, byte for byte, and scores {good:.2f} again")

rows = {
    "plain ADR": score_rule(Adr()),
    "tuned ADR": score_rule(TUNED_ADR),
    "pre-trained": score_table(first),
}
if not job.is_short:
    alone = median(evaluate(policy, field(SITES_KM)) for policy in pulled)
    rows["median board, unmerged"] = {"return": alone}
rows["merged, on a board"] = score_table(merged, *board(CANARY))
job.report(rows, winner="merged, on a board", rule="tuned ADR")
