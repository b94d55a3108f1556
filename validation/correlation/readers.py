"""From each kind of table to its cases."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from .case import Case, InputError
from .published import read_published
from .table import Row, read_rows, read_text

# Our names, which are those of warpsim's JSON, and Nsight Compute's.
COUNTERS = {
    "cycles": "gpc__cycles_elapsed.max",
    "warp_instructions": "smsp__inst_executed.sum",
    "l1_sectors": "l1tex__t_sectors.sum",
    "l1_sector_hits": "l1tex__t_sectors_lookup_hit.sum",
    "l2_read_sectors": "lts__t_sectors_srcunit_tex_op_read.sum",
    "l2_read_sector_hits": "lts__t_sectors_srcunit_tex_op_read_lookup_hit.sum",
    "l2_write_sectors": "lts__t_sectors_srcunit_tex_op_write.sum",
    "l2_fabric_sectors": "lts__t_sectors_srcunit_ltcfabric.sum",
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
}
NSIGHT_NAMES = {
    **{metric: name for name, metric in COUNTERS.items()},
    "gpu__time_duration.sum": "time_ns",
    "duration": "time_ns",
    "elapsed cycles": "cycles",
    "executed instructions": "warp_instructions",
}
# To nanoseconds, bytes and plain counts.
UNIT_SCALES = {
    **dict.fromkeys(["", "ns", "nsecond", "byte", "cycle", "inst", "sector"], 1.0),
    **{"us": 1e3, "usecond": 1e3, "ms": 1e6, "msecond": 1e6, "s": 1e9, "second": 1e9},
    **{"kbyte": 1e3, "mbyte": 1e6, "gbyte": 1e9, "tbyte": 1e12},
}
SUMMARY_ROWS = {"Total", "Average"}
# Any clock does, as both sides are simulated.
TRACED_CLOCK_MHZ = "1400"
# See data/README.md.
UNSTABLE = {("h100", "wgmma_pingpong_2048")}


@dataclass
class Context:
    path: Path
    gpu: str | None
    traces: Path | None
    # By a case's name, the flags of `warpsim gemm` that stand in for its trace.
    generated: dict[str, list[str]] | None

    def require_gpu(self) -> str:
        if self.gpu:
            return self.gpu
        if named := re.match(r"h[12]00(?=_)", self.path.name):
            return named[0]
        raise InputError(f"{self.path}: the table does not name its GPU; add --gpu")

    def trace(self, name: str) -> Path | None:
        if not self.traces:
            raise InputError(
                f"{self.path}: its rows are kernels; add --traces with the folder of their traces"
            )
        return next(
            (path for path in (self.traces / f"{name}.wst", self.traces / name) if path.exists()), None
        )


def cold_flags(gpu: str, cycles: float | None, nanoseconds: float | None) -> list[str]:
    """DRAM does not slow down with the SMs, so the simulation needs the clock that the kernel really had."""
    clock = ["--clock", f"{1000 * cycles / nanoseconds:.0f}"] if cycles and nanoseconds else []
    return ["--gpu", gpu, "--cache", "cold", *clock]


def kernel_cases(
    context: Context, name: str, trace: Path | None, kernels: dict[int, dict[str, float]]
) -> list[Case]:
    """The kernels of one trace share one run, at their mean clock."""
    gpu = context.require_gpu()
    times = [values.pop("time_ns", 0) for values in kernels.values()]
    flags = cold_flags(
        gpu, sum(values.get("cycles", 0) for values in kernels.values()), sum(times) if all(times) else 0
    )
    if context.generated is None:
        group, arguments, skipped = f"{gpu} traces", ["run", *flags, str(trace)], "" if trace else "no trace"
    else:
        group, arguments = (
            f"{gpu} generated CUTLASS kernels",
            ["gemm", *flags, *context.generated.get(name, [])],
        )
        skipped = "" if name in context.generated else "not a GEMM"
    skipped = "unstable on the hardware" if (gpu, name) in UNSTABLE else skipped
    return [
        Case(
            f"{name} {index + 1}" if len(kernels) > 1 else name,
            group,
            arguments,
            values,
            index,
            skipped=skipped,
        )
        for index, values in kernels.items()
    ]


def read_counters(context: Context, rows: list[Row]) -> list[Case]:
    traces: dict[str, dict[int, dict[str, float]]] = {}
    for row in rows:
        kernels = traces.setdefault(row.text("name"), {})
        index = int(row.optional("kernel_id") or len(kernels) + 1) - 1
        if index in kernels or index < 0:
            raise InputError(f"{row.where}: kernel_id counts a trace's kernels from 1, each once")
        values = {name: row.optional(name, whole=True) for name in [*COUNTERS, "time_ns"]}
        kernels[index] = {name: value for name, value in values.items() if value is not None}
    return [
        case
        for name, kernels in traces.items()
        for case in kernel_cases(
            context, name, context.trace(name) if context.generated is None else None, kernels
        )
    ]


def read_nsight(context: Context, rows: list[Row]) -> list[Case]:
    """The details page has a row for each metric; the raw page one for each kernel, under a row of units."""
    units = rows[0].cells if rows and not rows[0].text("id") else {}
    kernels: dict[int, dict[str, float]] = {}
    for row in (row for row in rows if row.text("id")):
        cells = [(row.text("metric_name").lower(), "metric_value", row.text("metric_unit"))]
        for metric, column, unit in cells + [(column, column, units.get(column, "")) for column in row.cells]:
            if metric not in NSIGHT_NAMES:
                continue
            scale = UNIT_SCALES.get(unit.lower())
            if scale is None:
                raise InputError(
                    f"{row.where}: the unit '{unit}' is not known; add --print-units base to ncu"
                )
            if (value := row.optional(column, whole=scale == 1)) is not None:
                kernels.setdefault(int(row.optional("id") or 0), {})[NSIGHT_NAMES[metric]] = value * scale
    if not kernels:
        raise InputError(f"{context.path}: no metric that warpsim models; collect {COUNTERS['cycles']}")
    return kernel_cases(
        context, context.path.stem, context.trace(context.path.stem) or context.traces, kernels
    )


def read_gemm(context: Context, row: Row) -> list[Case]:
    if SUMMARY_ROWS & set(row.cells.values()):
        return [Case(row.where, "", [], {}, skipped="a row that sums up the others")]
    sizes = [word for side in "mnk" for word in (f"-{side}", f"{row.number(side, whole=True):.15g}")]
    sizes += ["--type", row.text("input") or "f16"]
    if "time_us" in row.cells:
        row.cells["gpu"] = context.gpu or row.text("gpu") or context.require_gpu()
        return [read_published(row, sizes)]
    gpu, name = context.require_gpu(), f"{sizes[-1]} {'x'.join(sizes[1:6:2])}"
    cases = []
    if cycles := row.optional("cold_cycles", whole=True):
        flags = cold_flags(gpu, cycles, 1000 * (row.optional("cold_time_us") or 0))
        cases.append(Case(name, f"{gpu} cuBLAS, lone launch", ["gemm", *flags, *sizes], {"cycles": cycles}))
    if time_us := row.optional("loop_time_us"):
        readings = {"clock_mhz": row.optional("loop_sm_clock_mhz"), "power_w": row.optional("loop_power_w")}
        measured = {"time_us": time_us, **{key: value for key, value in readings.items() if value}}
        cases.append(Case(name, f"{gpu} cuBLAS, loop", ["gemm", "--gpu", gpu, *sizes], measured))
    return cases or [Case(name, "", [], {}, skipped="no time")]


def read_traced_kernel(context: Context, row: Row) -> Case:
    """Compares a generated kernel with the simulated trace of the CUTLASS kernel that it imitates."""
    gpu, trace = context.require_gpu(), context.trace(row.text("name"))
    flags = ["--gpu", gpu, "--cache", "cold", "--clock", TRACED_CLOCK_MHZ]
    return Case(
        row.text("name"),
        f"{gpu} generator against traces",
        ["gemm", *flags, *row.text("flags").split()],
        {"cycles": 0, "warp_instructions": 0},
        kernel=0,
        reference=["run", *flags, str(trace)],
        skipped="" if trace else "no trace",
    )


def read_timed_kernel(context: Context, row: Row) -> Case:
    """A kernel's time as its source measured it, which `run_flags` imitate."""
    gpu, trace = context.gpu or row.text("gpu") or context.require_gpu(), context.trace(row.text("name"))
    return Case(
        row.text("name"),
        f"{gpu} published kernels",
        ["run", "--gpu", gpu, "--sample", *row.text("run_flags").split(), str(trace)],
        {"time_us": row.number("time_us")},
        timer_us=row.optional("timer_us") or 0,
        skipped="" if trace else "no trace",
    )


def read_sampled_gemm(row: Row) -> Case:
    """Compares a sampled GEMM with the same one simulated in full."""
    arguments = ["gemm", *row.text("gemm").split()]
    group = f"sampling against --exact, {row.text('group')}"
    return Case(row.text("gemm"), group, arguments, {"cycles": 0}, reference=[*arguments, "--exact"])


def is_profiler_printout(text: str) -> bool:
    return bool(re.search(r"\bRuntime\b", text, re.IGNORECASE) and re.search(r"cutlass(3x)?_", text))


def read_cases(context: Context, text: str) -> list[Case]:
    path, times = context.path, {"time_us", "loop_time_us", "cold_cycles"}
    if (rows := read_rows(path, text, lambda names: {"id", "kernel_name"} <= names)) is not None:
        return read_nsight(context, rows)
    if (
        rows := read_rows(path, text, lambda names: {"m", "n", "k"} <= names and bool(times & names))
    ) is not None:
        return [case for row in rows for case in read_gemm(context, row)]
    if (rows := read_rows(path, text, lambda names: {"name", "cycles"} <= names)) is not None:
        return read_counters(context, rows)
    if (rows := read_rows(path, text, lambda names: {"name", "time_us", "run_flags"} <= names)) is not None:
        return [read_timed_kernel(context, row) for row in rows]
    if (rows := read_rows(path, text, lambda names: {"name", "flags"} <= names)) is not None:
        return [read_traced_kernel(context, row) for row in rows]
    if (rows := read_rows(path, text, lambda names: {"group", "gemm"} <= names)) is not None:
        return [read_sampled_gemm(row) for row in rows]
    raise InputError(
        f"{path}: no header that is known. A table has the columns name and cycles, or m, n, k and time_us, "
        "or it is the output of Nsight Compute (--csv) or cutlass_profiler"
    )


def read_generated(path: Path) -> dict[str, list[str]]:
    rows = read_rows(path, read_text(path), lambda names: {"name", "flags"} <= names) or []
    return {row.text("name"): row.text("flags").split() for row in rows}
