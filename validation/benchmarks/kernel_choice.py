#!/usr/bin/env python3
"""The kernel that `gemm` picks against the best of `--tune`, on shapes and configs drawn at random."""

from __future__ import annotations

import argparse
import json
import random
import statistics
from concurrent.futures import ThreadPoolExecutor

from measuring import measure
from sampling_accuracy import GPUS, draw_gpu

CLOSE = 1.1


def draw_shape(chance: random.Random, gpu: str, sms: int) -> list[str]:
    kind = "f16" if gpu == "v100" else chance.choice(("f16", "bf16", "bf16", "s8", "tf32"))
    while True:
        m = round(2 ** chance.uniform(0, 12))
        n, k = (64 * round(2 ** chance.uniform(1, 8)) for _ in range(2))
        if 2e5 < max(m, 64) * n * k / sms < 3e7:
            return ["-m", str(m), "-n", str(n), "-k", str(k), "--type", kind]


def run_case(warpsim: str, flags: list[str]) -> float:
    default, tuned = (
        json.loads(measure([warpsim, "gemm", *flags, "--exact", "--json", *more]).output)
        for more in ((), ("--tune",))
    )
    ratio: float = default["time_us"] / tuned["time_us"]
    lines = [f"{ratio:.3f} {' '.join(flags)}"]
    for each in tuned["candidates"] if ratio > CLOSE else []:
        lines.append(
            f"  {'*' if each['flags'] == default['flags'] else ' '} {each['time_us']:9.2f} {each['flags']}"
        )
    print("\n".join(lines), flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpsim")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--most-sms", type=int, default=256, help="larger GPUs are cut down, to save time")
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    cases = []
    for _ in range(arguments.cases):
        name = chance.choice(GPUS)
        gpu, change, sms = draw_gpu(chance, arguments.warpsim, name, arguments.most_sms)
        cases.append([*draw_shape(chance, name, sms), *gpu, *chance.choice([change[:0], change])])
    with ThreadPoolExecutor(arguments.jobs) as pool:
        ratios = list(pool.map(lambda flags: run_case(arguments.warpsim, flags), cases))
    print(
        f"{sum(ratio <= CLOSE for ratio in ratios)} of {len(ratios)} within {CLOSE - 1:.0%} of --tune;",
        f"mean {statistics.mean(ratios) - 1:+.1%}, worst {max(ratios) - 1:+.1%}",
    )


if __name__ == "__main__":
    main()
