"""Tables and plots of the errors."""

from __future__ import annotations

import csv
import importlib
import io
import re
from pathlib import Path
from typing import Any

from .case import Case, InputError
from .errors import TIME_METRICS, by_group, comparable, error_percent, metrics_of, summarise
from .table import write_whole

PLOTS_PER_ROW = 4


def summary_table(cases: list[Case]) -> str:
    lines = [
        "| against | figure | cases | mean error | tuning | held out | bias | worst | correlation |",
        "|---|---|--:|--:|--:|--:|--:|--:|--:|",
    ]
    for group, members in by_group(cases).items():
        for metric in metrics_of(members):
            whole = summarise(members, metric)
            assert whole
            parts = [
                summarise([case for case in members if case.held_out == held], metric)
                for held in (False, True)
            ]
            tuning, held_out = (f"{part.mean:.1f}% ({part.count})" if part else "" for part in parts)
            lines.append(
                f"| {group} | {metric} | {whole.count} | {whole.mean:.1f}% | {tuning} | {held_out} | "
                f"{whole.bias:+.1f}% | {whole.worst:+.1f}% | {whole.correlation:.4f} |"
            )
    return "\n".join(lines) + "\n"


def case_lines(cases: list[Case]) -> str:
    return "".join(
        f"{error_percent(case, metric):+7.1f}% {case.measured[metric]:12.6g} {case.simulated[metric]:12.6g} "
        f"{metric:8} {'held out' if case.held_out else '':8} {group}: {case.name}\n"
        for group, members in by_group(cases).items()
        for metric in TIME_METRICS
        for case in comparable(members, metric)
    )


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def write_cases(cases: list[Case], path: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["group", "name", "held_out", "figure", "measured", "simulated"])
    for case in cases:
        labels = [as_text(case.group), as_text(case.name), int(case.held_out)]
        writer.writerows([*labels, key, value, case.simulated[key]] for key, value in case.measured.items())
    write_whole(path, text.getvalue().encode())


def plot_metric(axes: Any, cases: list[Case], metric: str) -> None:
    errors, points = summarise(cases, metric), comparable(cases, metric)
    assert errors
    measured = [case.measured[metric] for case in points]
    ends = [min(measured) / 1.5, max(measured) * 1.5]
    axes.loglog(ends, ends, color="0.7", linewidth=1)
    for held, label, marker in ((False, "tuning", "o"), (True, "held out", "x")):
        part = [case for case in points if case.held_out == held]
        xs, ys = [case.measured[metric] for case in part], [case.simulated[metric] for case in part]
        axes.plot(xs, ys, marker, label=label, markersize=4)
    axes.set(title=f"{metric}: mean error {errors.mean:.1f}%", xlabel="measured", ylabel="simulated")
    axes.legend(loc="upper left")


def write_plots(cases: list[Case], folder: Path) -> None:
    """One picture for each group, with a log-log plot for each figure."""
    try:
        figures = importlib.import_module("matplotlib.figure")
    except ImportError as error:
        raise InputError(
            "plots need matplotlib, which `./dev correlate` installs; the tables were written"
        ) from error
    for group, members in by_group(cases).items():
        metrics = metrics_of(members)
        columns, rows = min(len(metrics), PLOTS_PER_ROW), -(-len(metrics) // PLOTS_PER_ROW)
        figure = figures.Figure(figsize=(4 * columns, 4 * rows), layout="constrained")
        figure.suptitle(group.replace("$", r"\$"))
        for index, metric in enumerate(metrics):
            plot_metric(figure.add_subplot(rows, columns, index + 1), members, metric)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=80)
        write_whole(
            folder / f"{re.sub(r'[^a-z0-9]+', '-', group.lower()).strip('-')}.png", picture.getvalue()
        )
