"""One measurement, and how to simulate it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field


class InputError(Exception):
    """A table that cannot be used; the message says where and why."""


@dataclass
class Case:
    name: str
    group: str  # cases that are summed up together
    arguments: list[str]  # of warpsim
    measured: dict[str, float]  # by key of warpsim's JSON
    kernel: int | None = None  # the index of the kernel measured, if not the whole run
    timer_us: float = 0  # what the source's timer adds to a kernel's time
    simulated: dict[str, float] = field(default_factory=dict)
    reference: list[str] = field(default_factory=list)  # a run that stands in for the measurement
    skipped: str = ""  # why it is not simulated

    @property
    def held_out(self) -> bool:
        """A third of all cases, which no config value is tuned on."""
        return hashlib.sha256(self.name.encode()).digest()[0] % 3 == 0
