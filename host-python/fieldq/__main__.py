"""Starts the `fieldq` program that is in this package, with this Python and its PyTorch."""

import importlib.util
import os
import sys


def main() -> None:
    package = os.path.dirname(__file__)
    os.environ.setdefault("FIELDQ_PYTHON", sys.executable)
    # The trainer finds a PyTorch that is beside this package by itself.
    torch = importlib.util.find_spec("torch")
    folder = os.path.dirname(torch.origin) if torch and torch.origin else None
    if folder and os.path.dirname(folder) != os.path.dirname(package):
        folders = [os.path.join(folder, "lib"), os.environ.get("LD_LIBRARY_PATH")]
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    os.execv(os.path.join(package, "bin", "fieldq"), ["fieldq", *sys.argv[1:]])


if __name__ == "__main__":
    main()
