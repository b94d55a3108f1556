"""How far simulated figures are from measured ones."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .case import Case

TIME_METRICS = ("cycles", "time_us")


@dataclass
class Errors:
    count: int
    mean: float  # of the absolute relative errors, in percent, as are the next two
    worst: float
    bias: float
    correlation: float  # Pearson's, of the logarithms; NaN if it is undefined
    worst_name: str


def error_percent(case: Case, metric: str) -> float:
    return 100 * (case.simulated[metric] / case.measured[metric] - 1)


def comparable(cases: list[Case], metric: str) -> list[Case]:
    """A relative error needs a measurement above 0."""
    return [case for case in cases if case.measured.get(metric, 0) > 0]


def pearson(xs: list[float], ys: list[float]) -> float:
    x_offsets, y_offsets = ([value - sum(values) / len(values) for value in values] for values in (xs, ys))
    spread = math.sqrt(sum(x * x for x in x_offsets) * sum(y * y for y in y_offsets))
    return sum(x * y for x, y in zip(x_offsets, y_offsets)) / spread if spread else math.nan


def summarise(cases: list[Case], metric: str) -> Errors | None:
    cases = comparable(cases, metric)
    if not cases:
        return None
    errors = [error_percent(case, metric) for case in cases]
    worst = max(cases, key=lambda case: abs(error_percent(case, metric)))
    measured = [math.log1p(case.measured[metric]) for case in cases]
    simulated = [math.log1p(case.simulated[metric]) for case in cases]
    mean = sum(abs(error) for error in errors) / len(errors)
    return Errors(
        len(cases),
        mean,
        error_percent(worst, metric),
        sum(errors) / len(errors),
        pearson(measured, simulated),
        worst.name,
    )


def by_group(cases: list[Case]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(case.group, []).append(case)
    return groups


def metrics_of(cases: list[Case]) -> list[str]:
    return [
        metric
        for metric in dict.fromkeys(key for case in cases for key in case.measured)
        if comparable(cases, metric)
    ]
