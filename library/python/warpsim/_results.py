"""What runs and sweeps return: plain Python values, and a page that a notebook shows."""

from __future__ import annotations

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Union

Row = dict[str, Union[str, int, float, bool, None]]


def inline(page: str) -> str:
    """In a frame of its own, the page's styles and scripts leave the notebook alone."""
    return (
        '<iframe title="warpsim" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(page)}"></iframe>'
    )


def flatten(kernel: dict[str, Any]) -> Row:
    row = {f"util_{unit}": share for unit, share in kernel["utilisation"].items()} | kernel["counters"]
    plain = {name: value for name, value in kernel.items() if not isinstance(value, (dict, list))}
    return plain | {name: value for name, value in row.items() if name not in plain}


@dataclass(frozen=True, repr=False)
class Result:
    """One run. `result["cycles"]` is a counter of the whole of it."""

    counters: dict[str, float]
    json: dict[str, Any]
    text: str
    html: str

    @property
    def rows(self) -> list[Row]:
        """One for each kernel, for `pandas.DataFrame`."""
        return [flatten(kernel) for kernel in self.json["kernels"]]

    @property
    def warnings(self) -> list[str]:
        """The approximations behind the result, to be shown with any of its figures."""
        return list(self.json["warnings"])

    def __getitem__(self, counter: str) -> float:
        return self.counters[counter]

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return inline(self.html)


class Table(list[Row]):
    """A sweep's rows, for `pandas.DataFrame`."""

    def __init__(self, rows: Iterable[Row], page: str) -> None:
        super().__init__(rows)
        self.html = page

    def _repr_html_(self) -> str:
        return inline(self.html)
