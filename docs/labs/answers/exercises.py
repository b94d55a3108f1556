"""The exercises on a student's sheet. A seed picks their numbers, and the simulator gives their answers."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lab import Bench, first_near_best


@dataclass(frozen=True)
class Exercise:
    lab: int
    unit: str
    question: str
    # Asked of the simulator only when a sheet is marked.
    answer: Callable[[Bench], float]
    tolerance: float = 0.05


def measure(column: str, arguments: str, gpu: str = "toy", scale: float = 1) -> Callable[[Bench], float]:
    return lambda bench: scale * bench.column(column, f"--gpu {gpu} {arguments}")[0]


def cycles(lab: int, kernel: str, gpu: str = "toy", flags: str = "", tolerance: float = 0.05) -> Exercise:
    question = f"How many cycles does {kernel} take on {gpu}{flags and ' with '}{flags}?"
    return Exercise(lab, "cycles", question, measure("cycles", f"{kernel} {flags}", gpu), tolerance)


def fewest(lab: int, name: str, kernel: str, most: int, gpu: str = "toy") -> Exercise:
    def answer(bench: Bench) -> float:
        times = bench.column("cycles", f"--gpu {gpu} {kernel}:{name}={{1..{most}}}")
        return first_near_best(list(range(1, most + 1)), times)

    question = f"What is the least `{name}` with which {kernel} comes within 3% of its best time on {gpu}?"
    return Exercise(lab, name, question, answer, 0)


def with_plugin(lab: int, name: str, kernel: str, flags: str) -> Exercise:
    return Exercise(
        lab,
        "cycles",
        f"How many cycles does {kernel} take on toy with your plug-in and {flags}?",
        lambda bench: bench.column("cycles", f"--gpu toy {bench.plugin(name)} {kernel} {flags}")[0],
        0.02,
    )


def variant(seed: str) -> dict[str, Exercise]:
    """By label: 1a, 1b, 2a..."""

    # A hash, as `random` may give other numbers in another version of Python.
    def pick(name: str, choices: Sequence[int]) -> int:
        return choices[int(hashlib.sha256(f"{seed}/{name}".encode()).hexdigest(), 16) % len(choices)]

    def kernel(name: str, **choices: Sequence[int]) -> str:
        return f"{name}.wsk" + "".join(f":{key}={pick(name + key, among)}" for key, among in choices.items())

    hungry = (
        f"latency.wsk:warps={pick('warps', range(1, 5))}:registers={pick('registers', range(72, 256, 8))}"
    )
    strided = kernel("stride", ctas=range(1, 9), stride=range(2, 8))
    table = kernel("banks", warps=range(2, 17), pitch=range(34, 66, 2))
    mode = f"--set sm.count={pick('sms', range(2, 17))} --set clock={pick('clock', range(400, 1000, 20))}"
    halved = f"{pick('pairs', range(1, 9)) * 256}x256x{pick('depth', range(1, 9)) * 64}"
    ragged = kernel("ragged", long=range(300, 900, 50), short=range(20, 200, 20), rarity=(16, 32, 64, 128))
    carved = kernel("table", lines=range(300, 500, 10), shared=(8192, 16384, 32768))
    work = kernel("intensity", ctas=range(4, 13, 4), fmas=range(10, 40))
    clock = f"--set clock={pick('energy', range(600, 2000, 50))}"
    decode = f"1x{pick('n', range(4, 17)) * 256}x{pick('k', range(2, 9)) * 256}"
    exercises = [
        cycles(
            1,
            kernel("chains", chains=(1, 2), warps=range(1, 13)),
            flags=f"--set sm.alu_latency={pick('alu', range(5, 30))}",
        ),
        Exercise(
            1,
            "CTAs",
            f"How many CTAs of {hungry} fit on an SM of toy?",
            lambda bench: int(bench.run(f"--gpu toy {hungry}")["ctas_per_sm"]),
            0,
        ),
        cycles(2, kernel("phases", warps=range(5, 25)), flags="--set sm.scheduler=gto", tolerance=0.02),
        Exercise(
            3,
            "bytes",
            f"How many bytes does {strided} read from toy's DRAM?",
            measure("dram_bytes", strided),
            0.01,
        ),
        Exercise(
            4,
            "cycles",
            f"For how many cycles does {table} keep toy's shared memory busy?",
            measure("shared_wavefronts", table),
            0,
        ),
        fewest(5, "stages", kernel("pipeline", work=range(1, 40)), 12),
        cycles(6, kernel("waves", ctas=range(5, 30), work=range(200, 1000, 10))),
        Exercise(
            7,
            "GOPS",
            f"What is the dense peak for 8-bit integers of orin-nano-super with {mode}?",
            measure("peak_tflops", f"--gemm '64x64x64 type=s8' {mode}", "orin-nano-super", 1000),
            0.02,
        ),
        Exercise(
            8,
            "bytes",
            f"How many bytes do all SMs of b200 load for {halved} in bf16, in pairs on tiles of 256x128x64?",
            measure(
                "tma_read_sectors",
                f"--gemm '{halved} type=bf16 cta_group=2 tile=256x128x64 cluster=2x1'",
                "b200",
                32,
            ),
            0.01,
        ),
        Exercise(
            9,
            "instructions",
            f"How many warp instructions does {ragged} issue?",
            measure("warp_instructions", ragged),
            0,
        ),
        cycles(10, carved, tolerance=0.1),
        cycles(
            11,
            kernel("gather", warps=range(8, 33)),
            "rows.cfg",
            f"--set dram.banks={pick('banks', range(1, 5))}",
            0.15,
        ),
        cycles(12, work, tolerance=0.1),
        Exercise(
            13,
            "uJ",
            f"What energy does {work} take on toy with {clock}?",
            measure("energy_j", f"{work} {clock}", scale=1e6),
        ),
        cycles(
            14,
            kernel("gemm", n=range(64, 257, 32), steps=range(40, 100), stages=(4,)),
            "b200",
            "--cache warm",
            0.15,
        ),
        Exercise(
            15,
            "bytes",
            f"How many bytes does a {decode} GEMM in f16 read from the DRAM of h100, with cold caches?",
            measure("dram_read_bytes", f"--gemm {decode} --cache cold", "h100"),
        ),
        with_plugin(
            16,
            "groups",
            kernel("phases", warps=range(7, 25)),
            f"--set sm.scheduler=groups --set groups.size={pick('size', range(1, 7))}",
        ),
        with_plugin(
            17,
            "ahead",
            kernel("latency", warps=range(1, 7), work=range(2, 13)),
            f"--set l1.prefetcher=ahead --set ahead.steps={pick('steps', range(1, 9))}",
        ),
    ]
    labs = [exercise.lab for exercise in exercises]
    return {f"{lab}{'abcdefgh'[labs[:i].count(lab)]}": exercises[i] for i, lab in enumerate(labs)}
