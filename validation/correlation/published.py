"""What each published timing's board, timer and kernel mean in warpsim's flags."""

from __future__ import annotations

import re

from .case import Case
from .table import Row

# The first pattern found in "gpu variant" gives the group and the flags.
BOARDS = [
    ("orin.*Nano Super", "Orin", "--gpu orin-nano-super"),
    ("orin.*Nano", "Orin", "--gpu orin-nano-super --power-mode 25W"),  # the mode that it ships in
    ("orin.*NX", "Orin", "--gpu orin-nx-16gb --power-mode MAXN"),
    ("orin", "Orin", "--gpu orin-agx"),
    ("a100.*PCIE-40GB", "A100", "--gpu a100 --set dram.clock_mhz=1215 --power-limit 250"),
    ("a100.*PCIe", "A100", "--gpu a100 --set dram.clock_mhz=1512 --power-limit 300"),
    ("a100.*40GB", "A100", "--gpu a100 --set dram.clock_mhz=1215"),
    ("a100", "A100", "--gpu a100"),
    ("thor", "Thor", "--gpu thor"),
    ("rtx_4090", "RTX 4090", "--gpu rtx4090"),
    ("rtx_5090.*400 W", "RTX 5090", "--gpu rtx5090 --power-limit 400"),
    ("rtx_5090", "RTX 5090", "--gpu rtx5090"),
    (
        "rtx_pro_6000.*Server",
        "RTX PRO 6000",
        "--gpu rtx-pro-6000 --set sm.clock_mhz=2430 --set dram.clock_mhz=12477",
    ),
    (
        "rtx_5070",
        "RTX 5070",
        "--gpu rtx5090 --set sm.count=48 --set gpc.sizes=10 --set l2.size=48MiB --set l2.slices=48 "
        "--set dram.channels=24 --power-limit 250",
    ),
    ("gb10", "GB10", "--gpu gb10"),
    ("b200", "B200", "--gpu b200"),
]

# The first pattern found in "timing_method source" gives the cache state and the timer's own microseconds.
# A pair of events costs about 2 us more than a profiler counts.
TIMERS = [
    ("CUPTI.*cold L2", "--cache cold --dirty-l2", 0.0),
    ("cold L2.*ApxInf", "--cache cold", 2.0),
    ("cold L2", "--cache cold --dirty-l2", 2.0),
    ("Proton", "--cache cold", 0.0),
    ("TensorRT per-layer", "--cache cold", 2.0),
    ("best case of a shape search", "--cache cold", 2.0),
    ("rotating|CUDA graph replay|distinct inputs", "--operand-sets 6", 0.0),
    ("", "", 0.0),
]


def kernel_flags(kernel: str) -> str:
    if kernel.startswith("cutlass_tensorop"):
        return f"--kernel {kernel}"
    if found := re.search(r"MMA tile (\d+)x(\d+x\d+) cluster ((\d+)x\d+); A and B row-major", kernel):
        # CUTLASS's automatic schedule pairs CTAs where the cluster and the tile allow it.
        group = 2 if int(found[4]) % 2 == 0 and int(found[1]) % 128 == 0 else 1
        return f"--tile {found[1]}x{found[2]} --cluster {found[3]} --cta-group {group} --layout tt"
    if found := re.search(r"1Sm\w* tile (\w+) stages (\d+)", kernel):
        return f"--cta-group 1 --tile {found[1]} --stages {found[2]}"
    if found := re.search(r"nvjet_sm121\w*?_mma_(\d+x\d+x\d+)_(\d+)_(\d+x\d+)x", kernel):
        return f"--tile {found[1]} --stages {found[2]} --warp-tile {found[3]}"
    return ""


def reason_to_skip(row: Row) -> str:
    if row.text("quality").upper() == "C":
        return "doubtful timing (quality C)"
    if row.text("library").startswith("learn-cuda"):
        return "a tutorial's own kernel, which the generator does not describe"
    return ""


def read_published(row: Row, sizes: list[str]) -> Case:
    board = f"{row.text('gpu')} {row.text('variant')}"
    method = f"{row.text('timing_method')} {row.text('source')}"
    group, gpu = next(
        (
            (group, flags.split())
            for pattern, group, flags in BOARDS
            if row.text("variant") and re.match(pattern, board)
        ),
        (row.text("gpu"), ["--gpu", row.text("gpu")]),
    )
    cache, timer_us = next((flags, cost) for pattern, flags, cost in TIMERS if re.search(pattern, method))
    flags = [*cache.split(), *kernel_flags(row.text("kernel")).split(), *row.text("flags").split()]
    if row.optional("sm_clock_mhz"):
        flags += ["--clock", f"{row.number('sm_clock_mhz'):g}"]
    if row.text("accumulator") == "f16":
        flags += ["--accumulator", "f16"]
    if row.optional("sparse"):
        flags += ["--sparse"]
    shape = "x".join(sizes[1::2][:3])
    name = " ".join(
        filter(None, [row.text("variant"), row.text("input"), shape, row.text("library"), row.text("kernel")])
    )
    measured = {"time_us": row.number("time_us")}
    return Case(
        name, group, ["gemm", *gpu, *sizes, *flags], measured, timer_us=timer_us, skipped=reason_to_skip(row)
    )
