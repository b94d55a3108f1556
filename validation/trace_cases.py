#!/usr/bin/env python3
"""Builds and traces the cases of programs/cases.csv, and compares them with a real H100.

CUTLASS is installed from conda-forge into .tools/cutlass unless --cutlass names its include folder.
"""

import argparse
import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MAX_COMPUTED_SIDE = 2048
# In warp instructions. The hardware's count of a wgmma kernel includes its polling.
TOLERANCE, POLLING_TOLERANCE = 0.0001, 0.05


def find_cutlass() -> Path:
    prefix = HERE.parent / ".tools/cutlass"
    if not prefix.exists():
        manager = next(filter(shutil.which, ["micromamba", "mamba"]), "conda")
        channel = ["--override-channels", "-c", "conda-forge"]
        subprocess.run(
            [manager, "create", "-y", "-q", "-p", prefix, *channel, "--no-deps", "cutlass=4.3.5"], check=True
        )
    return prefix / "include"


def build(case: dict[str, str], folder: Path, cutlass: Path | None) -> Path:
    program, source = folder / case["name"], HERE / f"programs/{case['program']}.cu"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        flags = ["-O3", "-std=c++17", "-DNDEBUG", "-arch=sm_90a", "--expt-relaxed-constexpr", "-w", "-lcuda"]
        flags += [f"-I{cutlass or find_cutlass()}", *(f"-D{define}" for define in case["defines"].split())]
        subprocess.run(["nvcc", *flags, source, "-o", program], check=True)
    return program


def check(case: dict[str, str], measured: dict[str, str], program: Path, warpsim: str) -> bool:
    arguments = case["args"].split()
    skips = bool(arguments) and all(word.isdigit() and int(word) > MAX_COMPUTED_SIDE for word in arguments)
    command = [warpsim, "trace", "--gpu=h100", "-o", f"{program}.wst", *(["--skip-tensor-math"] * skips)]
    done = subprocess.run([*command, "--", program, *arguments], capture_output=True, text=True, check=False)
    counted = re.search(r"(\d+) warp instructions$", done.stderr)
    if not counted:
        print(f"{case['name']}: {done.stderr}")
        return False
    error = int(counted[1]) / int(measured["warp_instructions"]) - 1
    same = done.stdout.split()[-1] == measured["checksum"]
    verdict = "skipped" if skips else "equal" if same else "DIFFERS"
    print(f"{case['name']:24} instructions {error:+.3%}  checksum {verdict}")
    tolerance = POLLING_TOLERANCE if case["program"] == "gemm_wgmma" else TOLERANCE
    return (same or skips) and abs(error) < tolerance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where programs and traces are kept")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--cutlass", type=Path)
    parser.add_argument("--warpsim", default=str(HERE.parent / "build/warpsim"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    measured = {
        row["name"]: row for row in csv.DictReader((HERE / "data/h100_counters.csv").read_text().splitlines())
    }
    results = [
        check(
            case,
            measured[case["name"]],
            build(case, options.folder.resolve(), options.cutlass),
            options.warpsim,
        )
        for case in csv.DictReader((HERE / "programs/cases.csv").read_text().splitlines())
        if re.search(options.only, case["name"])
    ]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
