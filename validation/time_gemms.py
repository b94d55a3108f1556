#!/usr/bin/env python3
"""Times cuBLAS GEMMs on the GPU at hand, through PyTorch, and prints a table for correlate.py:

    validation/time_gemms.py > mine.csv
    validation/correlate.py --gpu rtx5090 mine.csv

Each GEMM is replayed back to back in a CUDA graph until the clock has settled under the power limit.
"""

from __future__ import annotations

import argparse
import csv
import importlib
import random
import sys
from collections.abc import Callable
from typing import Any

SIDES = [64, 128, 256, 512, 768, 1024, 1536, 2048, 3072, 4096, 5120, 7168, 8192]
GRAPH_MILLISECONDS = 5.0
MOST_LAUNCHES = 500


def shape(text: str) -> tuple[int, int, int]:
    m, n, k = (int(side) for side in text.lower().split("x"))
    if min(m, n, k) < 1:
        raise ValueError(text)
    return m, n, k


def make_gemm(torch: Any, kind: str, m: int, n: int, k: int) -> Callable[[], object]:
    """A is row-major and B column-major. The values are random, since zeros would draw less power."""
    a, b = torch.randn(m, k, device="cuda"), torch.randn(n, k, device="cuda")
    if kind == "e4m3":
        a, b, one = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).t(), torch.ones((), device="cuda")
        return lambda: torch._scaled_mm(a, b, one, one, out_dtype=torch.bfloat16, use_fast_accum=True)
    dtype = {"tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}[kind]
    a, b, d = a.to(dtype), b.to(dtype).t(), torch.empty(m, n, device="cuda", dtype=dtype)
    return lambda: torch.mm(a, b, out=d)


def milliseconds(torch: Any, work: Callable[[], object], repeats: int) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(repeats):
        work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / repeats


def loop_time_us(torch: Any, gemm: Callable[[], object], seconds: float) -> float:
    gemm()
    launches = min(int(GRAPH_MILLISECONDS / milliseconds(torch, gemm, 3)) + 1, MOST_LAUNCHES)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(launches):
            gemm()
    replays = int(1000 * seconds / milliseconds(torch, graph.replay, 2)) + 1
    milliseconds(torch, graph.replay, replays)
    return 1000 * milliseconds(torch, graph.replay, replays) / launches


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shapes", nargs="*", type=shape, metavar="MxNxK", help="by default, 20 random ones")
    parser.add_argument("--type", choices=["tf32", "f16", "bf16", "e4m3"], default="bf16")
    parser.add_argument("--seconds", type=float, default=1.0, help="to warm up for, and then to measure for")
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    options = parser.parse_args()
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        torch = None
    if not torch or not torch.cuda.is_available():
        print("time_gemms.py: this needs an NVIDIA GPU, and PyTorch built for CUDA", file=sys.stderr)
        return 1
    torch.backends.cuda.matmul.allow_tf32 = True
    choose = random.Random(options.seed).choice
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["device", "input", "m", "n", "k", "loop_time_us"])
    for m, n, k in options.shapes or [(choose(SIDES), choose(SIDES), choose(SIDES)) for _ in range(20)]:
        time_us = loop_time_us(torch, make_gemm(torch, options.type, m, n, k), options.seconds)
        writer.writerow([torch.cuda.get_device_name(), options.type, m, n, k, f"{time_us:.2f}"])
        sys.stdout.flush()
    return 0


if __name__ == "__main__":
    sys.exit(main())
