#!/usr/bin/env python3
"""Simulation speed and peak memory on the H100 traces, for each source and thread count.

The traces are the folders under TRACES that accelsim_speed.csv names. Each figure is the best of
REPEATS whole runs of the program, start-up included. Exits with 77 (skipped) if the traces are not there.
"""

from __future__ import annotations

import argparse
import csv
import json
import lzma
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from measuring import SKIPPED, Usage, measure

HERE = Path(__file__).resolve().parent


def decompress(trace: Path, folder: Path) -> Path:
    plain = folder / "kernel-1.traceg"
    with lzma.open(trace / "kernel-1.traceg.xz") as packed, plain.open("wb") as out:
        shutil.copyfileobj(packed, out)
    return plain


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("warpsim")
    parser.add_argument("traces", type=Path)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if not options.traces.is_dir():
        print(f"skipped: {options.traces} is not there")
        return SKIPPED

    def best(trace: Path, threads: int) -> Usage:
        command = [
            options.warpsim,
            "run",
            "--gpu",
            "h100",
            "--cache",
            "cold",
            "--json",
            f"--threads={threads}",
            str(trace),
        ]
        return min((measure(command) for _ in range(options.repeats)), key=lambda usage: usage.seconds)

    columns = [(source, threads) for source in (".wst", "text") for threads in options.threads]
    rates: dict[tuple[str, int], list[float]] = {column: [] for column in columns}
    with (HERE / "accelsim_speed.csv").open(encoding="utf-8") as table:
        baselines = {row["trace"]: float(row["warp_instructions_per_s"]) for row in csv.DictReader(table)}
    print(
        f"{'trace':14} {'source':6} {'threads':>7} {'M instr/s':>9}"
        f" {'k cycles/s':>10} {'MB':>5} {'x Accel-Sim':>11}"
    )
    for name, baseline in baselines.items():
        with tempfile.TemporaryDirectory() as folder:
            sources = {
                "text": decompress(options.traces / name, Path(folder)),
                ".wst": Path(folder) / "trace.wst",
            }
            measure([options.warpsim, "convert", str(sources["text"]), "-o", str(sources[".wst"])])
            results = []
            for source, threads in columns:
                usage = best(sources[source], threads)
                result = json.loads(usage.output)
                results.append(result["kernels"])
                rate = result["warp_instructions"] / usage.seconds
                rates[source, threads].append(rate)
                print(
                    f"{name:14} {source:6} {threads:7} {rate / 1e6:9.2f}"
                    f" {result['cycles'] / usage.seconds / 1e3:10.0f}"
                    f" {usage.megabytes:5.0f} {rate / baseline:11.0f}",
                    flush=True,
                )
        if any(kernels != results[0] for kernels in results):
            sys.exit(f"{name}: the results differ between sources or thread counts")
    for (source, threads), values in rates.items():
        rate = geometric_mean(values)
        times = rate / geometric_mean(baselines.values())
        print(f"{'geometric mean':14} {source:6} {threads:7} {rate / 1e6:9.2f} {'':16} {times:11.0f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
