#!/usr/bin/env python3
"""The PyTorch workloads of the H100's measurements: their times against that GPU's, or their checksums."""

from __future__ import annotations

import argparse
import csv
import json
import re
import statistics
from pathlib import Path

from measuring import measure


def compare_time(
    command: list[str], program: list[str], row: dict[str, str], sustained: bool
) -> tuple[float, str]:
    usage = measure([*command, "--skip-values", "--json", *(["--sustained"] if sustained else []), *program])
    result = json.loads(usage.output)
    error = result["time_us"] / float(row["loop_us" if sustained else "graph_us"]) - 1
    power = f" {result['power_w']:4.0f} W for {row['loop_watts']}" if sustained else ""
    return (
        error,
        f"{result['time_us']:9.1f} us{power} {usage.cpu_seconds:5.0f} CPU s {usage.megabytes:5.0f} MB",
    )


def compare_checksum(command: list[str], program: list[str], row: dict[str, str]) -> tuple[float, str]:
    usage = measure([*command, *program])
    found = re.search(rb"^checksum (\S+)$", usage.output, re.MULTILINE)
    checksum = float(found[1]) if found else float("nan")
    return checksum / float(
        row["checksum"]
    ) - 1, f"{checksum:.5e} {usage.cpu_seconds:5.0f} CPU s {usage.megabytes:5.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpsim")
    parser.add_argument("python", help="one with PyTorch")
    parser.add_argument(
        "measurements", type=Path, help="the folder with models.csv and programs/torch_models.py"
    )
    parser.add_argument(
        "--gpu", default="h100", help="times on any other are compared with the H100's all the same"
    )
    parser.add_argument("--values", action="store_true", help="compute the values, and compare checksums")
    parser.add_argument("--sustained", action="store_true", help="compare with a loop's time and power")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--only", default="", help="a pattern for the workloads' names")
    options = parser.parse_args()
    command = [
        options.warpsim,
        "run",
        "--gpu",
        options.gpu,
        "--threads",
        options.threads,
        "--sample",
        "--profile-from-start",
        "off",
    ]
    errors = []
    for row in csv.DictReader((options.measurements / "models.csv").read_text().splitlines()):
        if not re.search(options.only, row["name"]):
            continue
        program = ["--", options.python, str(options.measurements / "programs/torch_models.py"), row["name"]]
        error, figures = (
            compare_checksum(command, program, row)
            if options.values
            else compare_time(command, program, row, options.sustained)
        )
        errors.append(abs(error))
        print(f"{options.gpu:15} {row['name']:20} {error:+8.2%} {figures}", flush=True)
    print(f"mean {statistics.mean(errors):.2%}, worst {max(errors):.2%}")


if __name__ == "__main__":
    main()
