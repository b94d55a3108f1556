#!/usr/bin/env python3
"""How much faster `run --sample` is than an exact run, and how far off, on long_programs.cu.

Usage: sampling.py WARPSIM [FOLDER]; traces are kept in FOLDER. Exits with 77 (skipped) without nvcc.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from measuring import SKIPPED, measure

PROGRAMS = ("stream", "stencil", "uneven", "gather", "escape", "matmul", "chain", "iterate")


def compare(warpsim: str, folder: Path) -> None:
    program = str(folder / "long_programs")
    source = str(Path(__file__).with_name("long_programs.cu"))
    measure(["nvcc", "-O3", "-std=c++17", "-arch=sm_90a", "-cudart", "shared", source, "-o", program])
    print(
        f"{'program':8} {'M instr':>8} {'exact s':>8} {'sampled s':>9} {'faster':>7} {'error':>7} {'MB':>5}"
    )
    for name in PROGRAMS:
        trace = folder / f"{name}.wst"
        if not trace.exists():
            measure([warpsim, "trace", "--gpu", "h100", "-o", str(trace), "--", program, name])
        exact, sampled = (
            measure([warpsim, "run", "--gpu", "h100", "--json", flag, str(trace)])
            for flag in ("--exact", "--sample")
        )
        truth = json.loads(exact.output)
        error = json.loads(sampled.output)["cycles"] / truth["cycles"] - 1
        print(
            f"{name:8} {truth['warp_instructions'] / 1e6:8.0f} {exact.cpu_seconds:8.1f}"
            f" {sampled.cpu_seconds:9.2f}"
            f" {exact.cpu_seconds / sampled.cpu_seconds:7.1f} {error:+7.1%} {exact.megabytes:5.0f}",
            flush=True,
        )


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    if not shutil.which("nvcc"):
        print("skipped: there is no nvcc")
        sys.exit(SKIPPED)
    with tempfile.TemporaryDirectory() as scratch:
        compare(sys.argv[1], Path(sys.argv[2] if len(sys.argv) == 3 else scratch))


if __name__ == "__main__":
    main()
