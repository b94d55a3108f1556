#!/usr/bin/env python3
"""Times a sweep of 1,000 GEMM design points on two cores. The target is 10 minutes.

Usage: sweep_speed.py WARPSIM [--sample]
With --sample, 50 points drawn at random stand for the grid, and CPU time for the wall clock.
"""

import csv
import itertools
import os
import random
import subprocess
import sys
import time

TARGET_SECONDS = 600
CORES = 2
SAMPLE_POINTS = 50
AXES = {
    "m+n+k": ["1024", "2048", "4096", "8192", "16384"],
    "type": ["bf16", "s8"],
    "l2.size": ["0.25x", "0.5x", "1x", "1.5x", "2x"],
    "sm.count": ["0.5x", "0.75x", "1x", "1.25x", "1.5x"],
}
GPUS = ["a100", "h100", "b200", "rtx5090"]


def sweep(program: str, gpus: list[str], axes: dict[str, list[str]]) -> int:
    """Returns how many points gave a result."""
    command = [program, "sweep", "--no-cache", "--jobs", str(CORES), "--gpu", ",".join(gpus)]
    for key, values in axes.items():
        command += ["--vary", f"{key}={','.join(values)}"]
    table = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, check=False
    ).stdout
    return sum(bool(row["cycles"]) for row in csv.DictReader(table.splitlines()))


def main() -> int:
    program, sample = sys.argv[1], "--sample" in sys.argv[2:]
    grid = list(itertools.product(GPUS, *AXES.values()))
    start = time.monotonic()
    if sample:
        points = random.Random(1).sample(grid, SAMPLE_POINTS)
        done = sum(
            sweep(program, [gpu], {key: [value] for key, value in zip(AXES, rest)}) for gpu, *rest in points
        )
    else:
        points, done = grid, sweep(program, GPUS, AXES)
    cpu = os.times().children_user + os.times().children_system
    seconds = cpu * len(grid) / len(points) / CORES if sample else time.monotonic() - start
    print(f"{done} of {len(points)} points in {cpu:.1f} s of CPU time")
    print(f"{len(grid)} points on {CORES} cores: {seconds:.0f} s{' (projected)' * sample}")
    return done < len(points) or seconds > TARGET_SECONDS


if __name__ == "__main__":
    sys.exit(main())
