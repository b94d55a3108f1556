#!/usr/bin/env python3
"""Simulates tables of measurements, and reports how far the simulator is from them.

A table is a CSV of kernels (name, cycles and counters), a CSV of GEMMs (m, n, k, input and time_us, or the
columns that time_gemms.py writes), Nsight Compute's CSV, or cutlass_profiler's text or CSV.
See docs/validation.md.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

from correlation.case import Case, InputError
from correlation.errors import TIME_METRICS, by_group, summarise
from correlation.readers import Context, is_profiler_printout, read_cases, read_generated
from correlation.report import case_lines, summary_table, write_cases, write_plots
from correlation.simulator import Simulator
from correlation.table import read_text, write_whole

HERE = Path(__file__).resolve().parent


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("tables", nargs="+", type=Path, metavar="TABLE")
    add("--gpu", help="the GPU that was measured, where the table does not say")
    add(
        "--traces",
        type=Path,
        help="a folder with NAME.wst or NAME/ for each row; for Nsight Compute, the trace",
    )
    add("--generated", action="store_true", help="use `warpsim gemm` in place of the CUTLASS cases' traces")
    add("--only", type=pattern, default="", metavar="REGEX", help="cases whose 'group: name' has a match")
    add("--part", choices=["tuning", "held-out"], help="only that part of the cases")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="passed on to warpsim")
    add("--quick", action="store_true", help="sample GEMMs less")
    add("--cases", action="store_true", help="print each case too")
    add("--out", type=Path, metavar="FOLDER", help="write summary.md, cases.csv and plots there")
    add("--max-error", type=float, metavar="PERCENT", help="fail if a group's mean error in time is larger")
    add("--jobs", type=int, default=1, help="simulations to run at once")
    add("--warpsim", type=Path, default=HERE.parent / "build/warpsim", help="the program")
    return parser.parse_args()


def collect(options: argparse.Namespace, simulator: Simulator) -> list[Case]:
    generated = read_generated(HERE / "data/cutlass_kernels.csv") if options.generated else None
    cases = []
    for path in options.tables:
        context, text = Context(path, options.gpu, options.traces, generated), read_text(path)
        if is_profiler_printout(text):
            cases += simulator.profiled_cases(path, context.require_gpu())
        else:
            cases += read_cases(context, text)
    cases = [case for case in cases if options.only.search(f"{case.group}: {case.name}")]
    cases = [case for case in cases if not options.part or case.held_out == (options.part == "held-out")]
    for reason, count in Counter(case.skipped for case in cases if case.skipped).items():
        print(f"left out {count}: {reason}", file=sys.stderr)
    if all(case.skipped for case in cases):
        raise InputError("no case is left to simulate")
    return [case for case in cases if not case.skipped]


def check_limit(cases: list[Case], limit: float) -> None:
    for group, members in by_group(cases).items():
        times = list(filter(None, (summarise(members, metric) for metric in TIME_METRICS)))
        if not times:
            raise InputError(f"{group}: --max-error needs measured cycles or times, and there are none")
        for errors in times:
            if errors.mean > limit:
                raise InputError(
                    f"{group}: the mean error is {errors.mean:.1f}%, above {limit:g}%; the worst case is "
                    f"{errors.worst_name} ({errors.worst:+.1f}%)"
                )


def main() -> int:
    options = parse_arguments()
    simulator = Simulator(
        options.warpsim, options.set, ["--quick"] if options.quick else [], max(options.jobs, 1)
    )
    try:
        cases = collect(options, simulator)
        faults = simulator.simulate(cases)
        cases = [case for case in cases if case.simulated]
        print((case_lines(cases) + "\n" if options.cases else "") + summary_table(cases), end="", flush=True)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            write_whole(options.out / "summary.md", summary_table(cases).encode())
            write_cases(cases, options.out / "cases.csv")
            write_plots(cases, options.out)
        if faults:
            raise InputError("\n".join(faults))
        if options.max_error is not None:
            check_limit(cases, options.max_error)
    except (InputError, OSError) as error:
        print(f"correlate.py: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
