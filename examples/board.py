"""Builds a job's C firmware, and runs it on an emulated micro:bit."""

import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .job import Job

Exchange = Callable[..., float]


def build(job: Job, policy: str, sources: Path) -> Path:
    """The firmware in `sources`, with this policy in it."""
    bundle = job.out / job.fieldq("bundle", policy, "--for", "c")["folder"]
    toolchain = bundle / "board/qemu.cmake"
    job.run("cmake", "-S", sources, "-B", "build", "--toolchain", toolchain, f"-DBUNDLE={bundle}")
    job.run("cmake", "--build", "build")
    return job.out / "build/firmware"


@contextmanager
def boot(firmware: Path) -> Iterator[Exchange]:
    """A function that hands the firmware's `hardware.c` some floats, and returns its answer."""
    qemu = ["qemu-system-arm", "-machine", "microbit", "-nodefaults", "-display", "none"]
    command = [*qemu, "-semihosting", "-kernel", str(firmware)]
    print("$", *command, file=sys.stderr)
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as board:

        def exchange(*numbers: float) -> float:
            assert board.stdin and board.stdout
            board.stdin.write(struct.pack(f"<{len(numbers)}f", *numbers))
            if not (answer := board.stdout.read(4)):
                sys.exit("the firmware has stopped")
            return float(struct.unpack("<f", answer)[0])

        try:
            yield exchange
        finally:
            board.kill()
