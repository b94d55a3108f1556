#!/usr/bin/env python3
"""Time and peak memory at one and ten times the CTAs, dies, operand sets, sweep points and layers."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import measure

TRIAD = Path(__file__).resolve().parent.parent / "papers/triad.wsk"
MODEL = """
import sys, torch
with torch.device("cuda"), torch.no_grad():
    block = lambda: torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True, dtype=torch.half)
    model = torch.nn.Sequential(*(block() for _ in range(int(sys.argv[1])))).eval()
    tokens = torch.randn(1, 512, 1024, dtype=torch.half)
    with torch.cuda.profiler.profile():
        model(tokens)
"""


def dies(count: int) -> list[str]:
    """Each die brings its SMs, L2, DRAM and share of the work."""
    keys = {"l2.partitions": 1, "sm.count": 32, "l2.slices": 16, "l2.size": 4 << 20, "dram.channels": 16}
    flags = [f"--set={key}={each * count}" for key, each in keys.items()]
    return ["run", "--gpu=v100", "--set=gpc.sizes=16", *flags, f"{TRIAD}:ctas={8192 * count}"]


def sweep(points: int) -> list[str]:
    latencies = ",".join(str(20 + point) for point in range(points))
    return ["sweep", "--no-cache", "--jobs=1", "--gpu=h100", f"--vary=noc.latency={latencies}"]


def compare(warpsim: str, label: str, size: int, arguments: Callable[[int], list[str]]) -> None:
    small, large = (measure([warpsim, *arguments(count)]) for count in (size, 10 * size))
    print(
        f"{label:14} {size:7} {small.cpu_seconds:6.2f} CPU s {small.megabytes:5.0f} MB;"
        f" ten times: {large.cpu_seconds:6.2f} CPU s {large.megabytes:5.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpsim")
    parser.add_argument("--python", help="one with PyTorch, for the layers")
    options = parser.parse_args()
    run = ["run", "--gpu=h100", "--threads=1"]
    gemm = ["gemm", "--gpu=h100", "--threads=1", "--exact", "--type=bf16", "-m", "16", "-n", "16", "-k", "16"]
    with tempfile.TemporaryDirectory() as folder:
        tiny = Path(folder, "tiny.wsk")
        tiny.write_text("ctas = 1\nFADD R2, R2, R1\n")
        compare(options.warpsim, "one-warp CTAs", 500_000, lambda count: [*run, f"{tiny}:ctas={count}"])
    compare(options.warpsim, "dies", 1, lambda count: [*dies(count), "--threads=1"])
    compare(options.warpsim, "operand sets", 400, lambda count: [*gemm, f"--operand-sets={count}"])
    compare(options.warpsim, "sweep points", 20, lambda count: [*sweep(count), f"{TRIAD}:ctas=1024"])
    if options.python:
        traced = [*run, "--sample", "--skip-values", "--profile-from-start=off", "--", options.python]
        compare(options.warpsim, "layers", 4, lambda count: [*traced, "-c", MODEL, str(count)])
    else:
        print("layers: skipped without --python")


if __name__ == "__main__":
    main()
