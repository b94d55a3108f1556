#!/usr/bin/env python3
"""Measures programs of one kernel each with Nsight Compute, and prints a table for correlate.py.

Usage: measure_counters.py PROGRAM NAME...    runs `PROGRAM NAME` for each name

Caches are emptied before the kernel and the clocks left alone. Each figure is the median of three runs.
"""

from __future__ import annotations

import csv
import subprocess
import sys
from statistics import median

from correlation.readers import COUNTERS

RUNS = 3
STALLS = "barrier branch_resolving dispatch_stall drain gmma imc_miss lg_throttle long_scoreboard"
STALLS += " math_pipe_throttle mio_throttle no_instruction not_selected short_scoreboard sleeping wait"
METRICS = {
    **COUNTERS,
    "active_cycles": "sm__cycles_active.max",
    "time_ns": "gpu__time_duration.sum",
    "occupancy_pct": "sm__warps_active.avg.pct_of_peak_sustained_active",
    **{
        f"stall_{name}": f"smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio"
        for name in STALLS.split()
    },
}


def profile(command: list[str]) -> tuple[dict[str, float], str]:
    """The metrics, and the checksum that the program printed."""
    flags = ["--clock-control", "none", "--cache-control", "all", "--csv", "--print-units", "base"]
    output = subprocess.run(
        ["ncu", *flags, "--metrics", ",".join(METRICS.values()), *command],
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()
    rows = csv.DictReader(line for line in output if line.startswith('"'))
    values = {row["Metric Name"]: float(row["Metric Value"].replace(",", "")) for row in rows}
    return values, next((line.split()[1] for line in output if line.startswith("checksum ")), "")


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["name", *METRICS, "checksum"])
    for name in sys.argv[2:]:
        try:
            runs = [profile([sys.argv[1], name]) for _ in range(RUNS)]
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"measure_counters.py: {name}: {error}")
        medians = [median(values[metric] for values, _ in runs) for metric in METRICS.values()]
        table.writerow([name, *(f"{value:.10g}" for value in medians), runs[0][1]])
        sys.stdout.flush()


if __name__ == "__main__":
    main()
