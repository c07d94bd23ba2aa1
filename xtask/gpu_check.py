"""Checks fieldq on a GPU host that has only Python and PyTorch 2.11.

It compares each kind of learner's updates on the device with the CPU's. Then it trains CartPole
there, stopping once and resuming.
It prints one JSON object, and exits with 1 if either part fails.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PASSING_RETURN = 475
TARGET = ["--target-return", "500"]


def run(program: str, *arguments: str) -> Any:
    """The JSON that one of the bundled programs prints."""
    environment = dict(os.environ)
    torch = importlib.util.find_spec("torch")
    if torch and torch.origin:
        folders = [str(Path(torch.origin).parent / "lib"), environment.get("LD_LIBRARY_PATH")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    # Copying a folder between machines often drops the permission to execute.
    for name in ("fieldq", "fieldq-trainer"):
        if not os.access(HERE / name, os.X_OK):
            (HERE / name).chmod(0o755)
    command = [str(HERE / program), *arguments]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed\n{result.stdout.decode()}")
    return json.loads(result.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--seed", default="0")
    options = parser.parse_args()
    comparison = run("fieldq-trainer", "check", options.device)
    with tempfile.TemporaryDirectory() as folder:
        choices = ["--device", options.device, "--seed", options.seed]
        train = ["fieldq", "train", "cartpole", "--out", folder, "--json", *choices]
        run(*train, "--steps", "5000", "--margin", "1")
        training = run(*train, "--resume", "--steps", "80000", "--margin", "0.02", *TARGET)
    print(json.dumps({"comparison": comparison, "cartpole": training}, indent=2))
    if training["mean_return"] < PASSING_RETURN:
        sys.exit(f"CartPole's return is below {PASSING_RETURN}")


if __name__ == "__main__":
    main()
