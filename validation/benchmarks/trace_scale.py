#!/usr/bin/env python3
"""Time and peak memory of large text traces, long kernel lists and large GPUs, at one and ten times a size.

Usage: trace_scale.py WARPSIM [MEGABYTES [KERNELS]]; the defaults are 100 and 10000.
Traces are generated into a pipe, so none of their text touches the disk.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import measure

WARPS = 8
TRIPS = 100
RESIDENT_BLOCKS = 64
FULL_GPU_BLOCKS = 132 * 8
LOOP = [
    "0010 ffffffff 1 R4 IMAD.WIDE 2 R0 R2 0 4",
    "0020 ffffffff 1 R6 LDG.E 1 R4 4 1 0x7f0000100000 4 0",
    "0030 ffffffff 1 R7 LDS 1 R3 4 2 0x400" + " 4" * 15 + " -60" + " 4" * 15 + " 0",
    "0040 ffffffff 1 R8 FFMA 3 R6 R7 R8 0 0",
    "0050 ffffffff 0 BRA 0 0 16",
]
EXIT = "0060 ffffffff 0 EXIT 0 0 0"
CODE = [*LOOP * TRIPS, EXIT]


def header(blocks: int, warps: int) -> bytes:
    keys = f"kernel name = loop|grid dim = ({blocks},1,1)|block dim = ({32 * warps},1,1)|shmem = 0|nregs = 16"
    keys += "|binary version = 90|accelsim tracer version = 5"
    return "".join(f"-{key}\n" for key in keys.split("|")).encode()


def grouped(blocks: int) -> Iterator[bytes]:
    body = "".join(f"warp = {warp}\ninsts = {len(CODE)}\n" + "\n".join(CODE) + "\n" for warp in range(WARPS))
    yield header(blocks, WARPS)
    for block in range(blocks):
        yield f"#BEGIN_TB\nthread block = {block},0,0\n{body}#END_TB\n".encode()


def raw(blocks: int) -> Iterator[bytes]:
    yield header(blocks, WARPS)
    for first in range(0, blocks, RESIDENT_BLOCKS):
        resident = range(first, min(first + RESIDENT_BLOCKS, blocks))
        places = [f"{block} 0 0 {warp}" for block in resident for warp in range(WARPS)]
        trip = "".join(f"{place} {line}\n" for line in LOOP for place in places).encode()
        yield from [trip] * TRIPS
        yield "".join(f"{place} {EXIT}\n" for place in places).encode()


def long_warps(trips: int) -> Iterator[bytes]:
    yield header(FULL_GPU_BLOCKS, WARPS)
    body = "\n".join([*LOOP * trips, EXIT]).encode()
    for block in range(FULL_GPU_BLOCKS):
        yield f"#BEGIN_TB\nthread block = {block},0,0\n".encode()
        for warp in range(WARPS):
            yield f"warp = {warp}\ninsts = {len(LOOP) * trips + 1}\n".encode() + body + b"\n"
        yield b"#END_TB\n"


def report(label: str, command: list[str], pieces: Iterator[bytes], items: int, unit: str) -> None:
    usage = measure(command, pieces)
    print(
        f"{label:28} {usage.seconds:7.1f} s {usage.cpu_seconds:7.1f} CPU s {usage.megabytes:6.0f} MB"
        f" {items / usage.cpu_seconds:12,.0f} {unit} a CPU second",
        flush=True,
    )


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    program = sys.argv[1]
    megabytes = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    kernels = int(sys.argv[3]) if len(sys.argv) > 3 else 10000
    block_bytes = WARPS * sum(len(line) + 1 for line in CODE)
    command = [program, "run", "--gpu", "h100", "/dev/stdin"]
    for size in (megabytes, 10 * megabytes):
        blocks = max(1, size * 10**6 // block_bytes)
        for form in (grouped, raw):
            report(f"{form.__name__}, {size} MB", command, form(blocks), blocks * WARPS * len(CODE), "lines")
    for trips in (TRIPS, 10 * TRIPS):
        lines_in_all = FULL_GPU_BLOCKS * WARPS * len(LOOP) * trips
        report(f"warps of {len(LOOP) * trips} lines", command, long_warps(trips), lines_in_all, "lines")
    for sms in (100, 1000):
        blocks = 8 * sms
        report(
            f"{sms} SMs",
            [*command, f"--set=sm.count={sms}"],
            grouped(blocks),
            blocks * WARPS * len(CODE),
            "lines",
        )
    with tempfile.TemporaryDirectory() as folder:
        lines = "".join(f"0 0 0 0 {line}\n" for line in [*LOOP, EXIT])
        Path(folder, "kernel-1.trace").write_bytes(header(1, 1) + lines.encode())
        for count in (kernels, 10 * kernels):
            Path(folder, "kernelslist").write_text("kernel-1.trace\n" * count)
            report(
                f"run, {count} kernels", [program, "run", "--gpu", "h100", folder], iter([]), count, "kernels"
            )


if __name__ == "__main__":
    main()
