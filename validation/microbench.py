#!/usr/bin/env python3
"""Microbenchmarks of a GPU: measures them, compares them with the simulator, and fits a config to them.

  microbench.py config --gpu h100 -o mine.cfg    measure the GPU at hand, and write its config
  microbench.py measure --gpu h100 -o mine.csv   only measure
  microbench.py compare --gpu h100 --table validation/data/h100_microbench.csv

All need nvcc. With --table, none needs a GPU. See docs/validation.md.
"""

from __future__ import annotations

import argparse
import csv
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from correlation.case import InputError
from correlation.simulator import Simulator
from correlation.table import read_rows, read_text, write_whole

HERE = Path(__file__).resolve().parent

# Each key is solved from the probe that depends on it most, in an order that leaves earlier ones true.
# A rate's time falls as it grows.
LATENCY, RATE = 1, -1
FITS = [
    ("sm.branch_latency", "branch_latency", LATENCY),
    ("sm.fp32_lanes", "ffma_rate", RATE),
    ("sm.imad_lanes", "imad_rate", RATE),
    ("sm.alu_lanes", "alu_rate", RATE),
    ("sm.fp16_lanes", "hfma2_rate", RATE),
    ("sm.fp64_lanes", "dfma_rate", RATE),
    ("sm.sfu_lanes", "mufu_rate", RATE),
    ("sm.sfu_latency", "mufu_latency", LATENCY),
    ("sm.shuffle_latency", "shuffle_latency", LATENCY),
    ("sm.barrier_latency", "barrier_4_warps", LATENCY),
    ("fetch.constant_latency", "constant_latency", LATENCY),
    ("gpc.code_cache_latency", "fetch_64_kib", LATENCY),
    ("mma.f16_rate", "mma_f16_k16_rate", RATE),
    ("mma.f16_half_rate", "mma_f16_half_k16_rate", RATE),
    ("mma.tf32_rate", "mma_tf32_k8_rate", RATE),
    ("mma.s8_rate", "mma_s8_k32_rate", RATE),
    ("wgmma.latency", "wgmma_n128_latency", LATENCY),
    ("shared.latency", "shared_latency", LATENCY),
    ("l1.latency", "l1_latency", LATENCY),
    ("l2.latency", "l2_near_latency", LATENCY),
    ("l2.fabric_latency", "l2_home_latency", LATENCY),
    ("l2.atomic_latency", "atomic_one_word_rate", LATENCY),
    ("noc.sm_read_bytes", "sm_read_bandwidth", RATE),
    ("noc.sm_write_bytes", "sm_write_bandwidth", RATE),
    ("l2.slice_bytes", "l2_write_bandwidth", RATE),
    ("dram.latency_ns", "dram_latency", LATENCY),
    ("sm.mbarrier_latency", "mbarrier_latency", LATENCY),
    ("tma.latency", "tma_latency", LATENCY),
    ("gpc.sm_to_sm_latency", "peer_shared_latency", LATENCY),
    ("launch.cta_interval", "cta_rate", LATENCY),
    ("launch.cta_latency", "cta_latency", LATENCY),
    ("launch.back_to_back_ns", "launch_latency", LATENCY),
]
FIT_TOLERANCE = 0.02
FIT_STEPS = 5


@dataclass
class Figure:
    units: float  # that the longer launch has more
    cycles: float  # for each


def execute(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise InputError(f"{command[0]}: {error.strerror}") from error
    if done.returncode:
        raise InputError(f"{' '.join(command)}: {done.stderr.strip()}")
    return done.stdout


class Bench:
    """The probes, built for one GPU, and their traces."""

    def __init__(self, warpsim: Path, gpu: str, work: Path) -> None:
        self.warpsim, self.gpu = warpsim, gpu
        self.keys = Simulator(warpsim, [], [], 1).run(["gpus", "show", gpu])["gpus"][0]
        arch = self.keys["gpu.arch"]
        self.target = f"{arch}{'a' if arch >= 90 else ''}"
        self.folder = work / f"sm_{self.target}"
        self.program = self.folder / "microbench"

    def build(self) -> None:
        sources = sorted((HERE / "microbench").glob("*.cu*"))
        if self.program.exists() and all(s.stat().st_mtime < self.program.stat().st_mtime for s in sources):
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        for trace in self.folder.glob("*.wst"):
            trace.unlink()
        flags = [
            "-O3",
            "-std=c++17",
            "-cudart",
            "shared",
            f"-gencode=arch=compute_{self.target},code=sm_{self.target}",
        ]
        execute(["nvcc", *flags, "-o", str(self.program), *(str(s) for s in sources if s.suffix == ".cu")])

    def simulate(self, probe: str, units: float, settings: dict[str, float]) -> float:
        simulator = Simulator(self.warpsim, [f"{key}={value}" for key, value in settings.items()], [], 1)
        trace = self.folder / f"{probe}.{settings.get('sm.count', self.keys['sm.count'])}.wst"
        if not trace.exists():
            flags = [
                "--gpu",
                self.gpu,
                *(f"--set={change}" for change in simulator.settings),
                "-o",
                str(trace),
            ]
            execute([str(self.warpsim), "trace", *flags, "--", str(self.program), "--once", probe])
        cycles = [
            kernel["cycles"] for kernel in simulator.run(["run", "--gpu", self.gpu, str(trace)])["kernels"]
        ]
        # Three runs, of 2n units, n and 2n; a probe launches a fixed number of kernels, or one for each unit.
        short = len(cycles) // 5 if probe == "launch_latency" else len(cycles) // 3
        long = (len(cycles) - short) // 2
        return float(sum(cycles[-long:]) - sum(cycles[long:-long])) / units


def read_figures(path: Path, text: str) -> dict[str, Figure]:
    rows = read_rows(path, text, lambda names: {"probe", "units", "cycles"} <= names)
    if not rows:
        raise InputError(
            f"{path}: expected rows under the columns probe, units and cycles, as `measure` writes them"
        )
    return {
        row.text("probe"): Figure(row.number("units") if row.text("units") else 0, row.number("cycles"))
        for row in rows
    }


def compare(bench: Bench, figures: dict[str, Figure], options: argparse.Namespace) -> int:
    settings = dict(options.set)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["probe", "measured", "simulated", "error_pct"])
    errors = []
    for name, figure in figures.items():
        if figure.units and re.search(options.only, name):
            simulated = bench.simulate(name, figure.units, settings)
            errors.append(100 * (simulated / figure.cycles - 1))
            table.writerow([name, figure.cycles, f"{simulated:.5g}", f"{errors[-1]:+.1f}"])
            sys.stdout.flush()
    if not errors:
        raise InputError(f"no probe's name matches {options.only}")
    mean = sum(abs(error) for error in errors) / len(errors)
    close = sum(abs(error) <= 5 for error in errors)
    print(f"{close} of {len(errors)} probes are within 5%; the mean error is {mean:.1f}%", file=sys.stderr)
    return int(options.max_error is not None and mean > options.max_error)


def device_facts(bench: Bench, figures: dict[str, Figure]) -> dict[str, float]:
    arch = figures["device.arch"].cycles
    if arch != bench.keys["gpu.arch"]:
        raise InputError(f"the measured GPU is sm_{arch:.0f}; give --gpu one of that architecture")
    bits = figures["device.memory_bits"].cycles
    sides = bench.keys["l2.partitions"]
    size = int(figures["device.l2_bytes"].cycles)
    return {
        "sm.count": int(figures["device.sms"].cycles),
        "sm.clock_mhz": figures["device.clock_mhz"].cycles,
        "l2.size": size,
        "l2.slices": max(round(bench.keys["l2.slices"] * size / bench.keys["l2.size"] / sides), 1) * sides,
        "dram.clock_mhz": figures["device.memory_mhz"].cycles,
        "dram.channels": max(round(bits / bench.keys["dram.channel_bits"] / sides), 1) * sides,
    }


def solve(bench: Bench, settings: dict[str, float], fit: tuple[str, str, int], figure: Figure) -> float:
    """By the secant method. Sets the best value found, and returns the error that it leaves."""
    key, probe, power = fit
    whole = power == LATENCY and key.endswith("latency") and key != "l2.atomic_latency"
    tried: list[tuple[float, float]] = []
    value = bench.keys[key]
    while value > 0 and len(tried) < FIT_STEPS and all(value != other for other, _ in tried):
        try:
            error = bench.simulate(probe, figure.units, {**settings, key: value}) / figure.cycles - 1
        except InputError:
            if not tried:
                raise
            break  # the value is out of the key's range
        tried.append((value, error))
        if abs(error) < FIT_TOLERANCE or (len(tried) > 1 and error == tried[-2][1]):
            break
        if len(tried) == 1:
            value = value / (1 + error) ** power
        else:
            before, error_before = tried[-2]
            value = (value**power - error * (value**power - before**power) / (error - error_before)) ** power
        value = max(round(value), 1) if whole else round(value, 3)
    if not tried:
        return 0
    settings[key], error = min(tried, key=lambda attempt: abs(attempt[1]))
    return error


def fit_config(bench: Bench, figures: dict[str, Figure]) -> str:
    settings = device_facts(bench, figures)
    notes = dict.fromkeys(settings, "documented: the driver")
    notes["l2.slices"] = "assumed: in proportion to the size of L2"
    for fit in FITS:
        key, probe, _ = fit
        if probe in figures and (key != "l2.fabric_latency" or bench.keys["l2.partitions"] > 1):
            error = solve(bench, settings, fit, figures[probe])
            notes[key] = f"measured: the probe {probe}, which is then {100 * error:+.1f}% off"
            print(f"{key} = {settings.get(key)}", file=sys.stderr)
    base = str(Path(bench.gpu).resolve()) if Path(bench.gpu).is_file() else bench.gpu
    quoted = base.replace("\\", "\\\\").replace('"', '\\"')
    lines = [
        f'inherit = "{quoted}";',
        "",
        "gpu = {",
        '  validation = "unvalidated"; # assumed: only microbenchmarks',
        "};",
    ]
    for group in dict.fromkeys(key.split(".")[0] for key in settings):
        members = [key for key in settings if key.startswith(f"{group}.")]
        lines += [
            "",
            f"{group} = {{",
            *(f"  {k.split('.')[1]} = {settings[k]}; # {notes[k]}" for k in members),
            "};",
        ]
    return "\n".join(lines) + "\n"


def write(path: Path | None, text: str) -> None:
    if path:
        write_whole(path, text.encode())
    else:
        sys.stdout.write(text)


def setting(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("action", choices=["config", "measure", "compare"])
    add("--gpu", required=True, help="the config to compare with or to start from")
    add("--table", type=Path, help="what `measure` wrote, in place of measuring")
    add("-o", "--output", type=Path)
    add("--only", default="", metavar="REGEX", help="compare these probes")
    add(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="passed on to warpsim by `compare`",
    )
    add("--max-error", type=float, metavar="PERCENT", help="fail if the mean error is larger")
    add("--work", type=Path, default=HERE.parent / "build/microbench", help="for the program and its traces")
    add("--warpsim", type=Path, default=HERE.parent / "build/warpsim", help="the simulator")
    options = parser.parse_args()
    try:
        bench = Bench(options.warpsim, options.gpu, options.work)
        bench.build()
        text = read_text(options.table) if options.table else execute([str(bench.program)])
        if options.action == "measure":
            write(options.output, text)
            return 0
        figures = read_figures(options.table or bench.program, text)
        if options.action == "compare":
            return compare(bench, figures, options)
        write(options.output, fit_config(bench, figures))
    except (InputError, OSError, re.error) as error:
        print(f"microbench.py: {error}", file=sys.stderr)
        return 1
    except KeyError as error:
        print(f"microbench.py: the table has no row {error}; make it with `measure`", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
