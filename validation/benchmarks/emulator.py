#!/usr/bin/env python3
"""How fast the emulator runs the cases of programs/cases.csv: on one thread, recorded, and on several."""

import argparse
import csv
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

VALIDATION = Path(__file__).resolve().parent.parent
PRODUCTS = ["mma_f16_1024", "wgmma_bf16_2048"]
MIN_INSTRUCTION_RATE, MIN_FLOP_RATE = 30e6, 10e9


def build(name: str, folder: Path, cutlass: Path) -> Path:
    program = folder / name
    if not program.exists():
        flags = [
            "-O3",
            "-std=c++17",
            "-DNDEBUG",
            "-w",
            "--expt-relaxed-constexpr",
            "-cudart",
            "shared",
            "-lcuda",
        ]
        flags += ["-gencode", "arch=compute_90a,code=sm_90a", f"-I{cutlass}"]
        flags += ["-Xlinker", "--wrap=__cudaLaunchKernel,--wrap=cudaLaunchKernelExC"]
        sources = [VALIDATION / f"programs/{name}.cu", VALIDATION / "benchmarks/timed_launches.cu"]
        subprocess.run(["nvcc", *flags, *sources, "-o", program], check=True)
    return program


def seconds(warpsim: str, program: Path, arguments: str, flags: list[str]) -> tuple[float, float]:
    """Of one launch: CPU time, and time by the clock."""
    command = [
        warpsim,
        "trace",
        "--gpu=h100",
        "-o",
        f"{program}.wst",
        *flags,
        "--",
        str(program),
        *arguments.split(),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    found = re.search(r"^launch (\S+) (\S+)$", done.stdout, re.MULTILINE)
    if not found:
        sys.exit(done.stderr)
    return float(found[1]), float(found[2])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpsim")
    parser.add_argument("folder", type=Path, help="where the programs are kept")
    parser.add_argument("--threads", type=int, nargs="*", default=[2])
    parser.add_argument("--cutlass", type=Path, default=VALIDATION.parent / ".tools/cutlass/include")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    counters = csv.DictReader((VALIDATION / "data/h100_counters.csv").read_text().splitlines())
    counts = {row["name"]: int(row["warp_instructions"]) for row in counters}
    rates: dict[str, list[float]] = {}
    slowest_product = MIN_FLOP_RATE
    for case in csv.DictReader((VALIDATION / "programs/cases.csv").read_text().splitlines()):
        name, arguments = case["name"], case["args"]
        # The empty kernel has two instructions, so it times only a launch.
        if name == "empty" or (
            case["program"] != "simt" and not (name in PRODUCTS and options.cutlass.exists())
        ):
            continue
        program = build(case["program"], options.folder.resolve(), options.cutlass)
        cpu, wall = seconds(options.warpsim, program, arguments, ["--threads=1", "--launches=1"])
        if name in PRODUCTS:
            flops = 2 * int(arguments.split()[0]) ** 3 / cpu
            slowest_product = min(slowest_product, flops)
            figures = {"GFLOP/s": flops / 1e9}
        else:
            recorded = seconds(options.warpsim, program, arguments, ["--threads=1"])[0]
            figures = {"M/s": counts[name] / cpu / 1e6, "M/s recorded": counts[name] / recorded / 1e6}
        for threads in options.threads:
            flags = [f"--threads={threads}", "--launches=1"]
            label = f"x on {threads} threads" + (" (products)" if name in PRODUCTS else "")
            figures[label] = wall / seconds(options.warpsim, program, arguments, flags)[1]
        print(f"{name:20}", *(f"{value:6.1f} {unit}" for unit, value in figures.items()), flush=True)
        for unit, value in figures.items():
            rates.setdefault(unit, []).append(value)
    print(
        f"{'geometric mean':20}", *(f"{geometric_mean(values):6.1f} {unit}" for unit, values in rates.items())
    )
    return int(geometric_mean(rates["M/s"]) * 1e6 < MIN_INSTRUCTION_RATE or slowest_product < MIN_FLOP_RATE)


if __name__ == "__main__":
    sys.exit(main())
