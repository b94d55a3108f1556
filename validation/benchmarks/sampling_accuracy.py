#!/usr/bin/env python3
"""Sampled runs against exact ones, on cases drawn at random: GEMMs, and any traces that are given.

Each case is run on a GPU and again with one change to its L2, TLB or DRAM, to see whether sampling keeps the
direction of the difference. Exact runs are slow, so GPUs are cut down to a few SMs unless --full-size is set.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measuring import measure

GPUS = ("v100", "a100", "h100", "h200", "b200", "thor", "gb10", "rtx3070", "rtx5090", "orin-agx", "orin-nano")
CLEAR_DIFFERENCE = 0.03


@dataclass
class Outcome:
    command: list[str]
    exact: float
    sampled: float
    stated: float
    exact_seconds: float
    seconds: float

    @property
    def error(self) -> float:
        return self.sampled / self.exact - 1


def draw_gpu(
    chance: random.Random, warpsim: str, name: str, most_sms: int
) -> tuple[list[str], list[str], int]:
    """Returns its flags, those of a change to it, and its SMs."""
    (gpu,) = json.loads(measure([warpsim, "gpus", "show", name, "--json"]).output)["gpus"]
    sms = min(gpu["sm.count"], most_sms)
    share = sms / gpu["sm.count"]
    slices, channels = (2 * max(round(gpu[key] * share / 2), 1) for key in ("l2.slices", "dram.channels"))
    size = gpu["l2.size"] // gpu["l2.slices"] * slices
    settings = [f"sm.count={sms}", f"l2.slices={slices}", f"l2.size={size}", f"dram.channels={channels}"]
    change = chance.choice(
        (
            [f"l2.size={size // 4}"],
            [f"l2.size={size * 4}"],
            ["l2.replacement=random"],
            ["l2.replacement=srrip"],
            ["tlb.reach=65536", "tlb.entries=32"],
            [f"dram.clock_mhz={gpu['dram.clock_mhz'] / 3}"],
            [f"dram.latency_ns={gpu['dram.latency_ns'] * 3}"],
        )
    )
    flags = ["--gpu", name, "--clock", "1200", *(f"--set={each}" for each in settings if share < 1)]
    return flags, [f"--set={each}" for each in change], sms


def draw_gemm(chance: random.Random, gpu: str, sms: int, work: float) -> list[str]:
    kind = "f16" if gpu == "v100" else chance.choice(("f16", "bf16", "bf16", "s8", "tf32", "f32"))
    cost = {"s8": 0.5, "tf32": 2, "f32": 12}.get(kind, 1) * (
        1 if gpu in ("h100", "h200", "b200", "thor") else 2
    )
    while True:
        m, n, k = (16 * round(2 ** chance.uniform(low, 10.5)) for low in (0, 4, 3))
        if 1 < max(m, 128) * n * k * cost / (work * sms) < 3 and m * n > sms * 2048:
            sizes = ["-m", str(m), "-n", str(n), "-k", str(k)]
            return ["gemm", *sizes, "--type", kind, "--cache", chance.choice(("warm", "cold"))]


def run_case(warpsim: str, command: list[str], sampling: list[str], kept: dict[str, list[float]]) -> Outcome:
    key = " ".join(command)
    if key not in kept:
        exact = measure([warpsim, *command, "--exact", "--json"])
        kept[key] = [json.loads(exact.output)["cycles"], exact.cpu_seconds]
    sampled = measure([warpsim, *command, *sampling, "--json"])
    result = json.loads(sampled.output)
    stated = result.get("sampling_error_pct", 0) / 100
    outcome = Outcome(command, kept[key][0], result["cycles"], stated, kept[key][1], sampled.cpu_seconds)
    print(
        f"{outcome.error:+7.1%} stated {stated:5.1%}",
        f"{outcome.seconds:5.1f} s of {outcome.exact_seconds:5.1f}  {key}",
        flush=True,
    )
    return outcome


def summarise(outcomes: list[Outcome]) -> None:
    sampled = [outcome for outcome in outcomes if outcome.stated or outcome.error]
    errors = [abs(outcome.error) for outcome in sampled]
    held = sum(abs(outcome.error) <= outcome.stated for outcome in sampled)
    pairs = [
        (after.exact - before.exact) * (after.sampled - before.sampled) > 0
        for before, after in zip(outcomes[::2], outcomes[1::2])
        if abs(after.exact / before.exact - 1) > CLEAR_DIFFERENCE
    ]
    speed = statistics.geometric_mean(outcome.exact_seconds / outcome.seconds for outcome in sampled)
    print(f"{len(sampled)} of {len(outcomes)} runs were sampled, {speed:.1f} times faster")
    print(
        f"error: mean {statistics.mean(errors):.1%}, worst {max(errors):.1%}; {held} within the stated error"
    )
    print(f"{sum(pairs)} of {len(pairs)} differences over {CLEAR_DIFFERENCE:.0%} kept their direction")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpsim")
    parser.add_argument("traces", nargs="*", help="for sm_90; each is one more pair of cases")
    parser.add_argument("--pairs", type=int, default=50, help="of GEMMs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--full-size", action="store_true", help="whole GPUs, and `gemm` without --quick")
    parser.add_argument(
        "--keep", type=Path, help="a file of exact results, for as long as the model is the same"
    )
    arguments = parser.parse_intermixed_args()
    chance = random.Random(arguments.seed)
    most_sms = 1 << 20 if arguments.full_size else 12
    cases = []
    for trace in [None] * arguments.pairs + arguments.traces:
        name = chance.choice(("h100", "h200") if trace else GPUS)
        gpu, change, sms = draw_gpu(chance, arguments.warpsim, name, most_sms)
        if trace:
            command, sampling = ["run", trace], ["--sample"]
        elif arguments.full_size:
            command, sampling = draw_gemm(chance, name, sms, 1.5e11 / sms), []
        else:
            command, sampling = draw_gemm(chance, name, sms, 2.4e10 / sms), ["--quick"]
        cases += [([*command, *gpu], sampling), ([*command, *gpu, *change], sampling)]
    kept = json.loads(arguments.keep.read_text()) if arguments.keep and arguments.keep.exists() else {}
    outcomes = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for outcome in pool.map(lambda case: run_case(arguments.warpsim, case[0], case[1], kept), cases):
            outcomes.append(outcome)
            if arguments.keep:
                arguments.keep.write_text(json.dumps(dict(kept)))
    summarise(outcomes)


if __name__ == "__main__":
    main()
