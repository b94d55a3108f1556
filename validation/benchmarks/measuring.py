"""The time and memory that a command takes."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass

SKIPPED = 77  # the exit status that Meson understands


@dataclass
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: bytes


def measure(command: list[str], pieces: Iterable[bytes] = ()) -> Usage:
    """Feeds `pieces` to its standard input, and exits if it fails."""
    started = time.monotonic()
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output) as process,
    ):
        assert process.stdin
        process.stdin.writelines(pieces)
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        if status:
            sys.exit(f"{' '.join(command)} failed")
        output.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Usage(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())
