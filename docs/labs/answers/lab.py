"""Runs a lab's commands as a student would, and reads what they print."""

from __future__ import annotations

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

ANSWERS = Path(__file__).resolve().parent
LABS = ANSWERS.parent
PAGES = dict(sorted((int(page.name.split("-")[0]), page) for page in LABS.glob("[0-9]*-*.md")))


class CourseError(Exception):
    pass


class Table:
    """What `sweep --columns` printed. `table["cycles"]` is a column of numbers."""

    def __init__(self, text: str) -> None:
        names, *rows = (re.split(r"  +", line) for line in text.splitlines())
        self.words = {name: [row[i] for row in rows] for i, name in enumerate(names)}

    def __getitem__(self, name: str) -> list[float]:
        return [float(cell) for cell in self.words[name]]

    def setting(self, name: str) -> list[int]:
        """A parameter of each row's kernel, as in k.wsk:NAME=4."""
        return [int(re.findall(rf":{name}=(\d+)", workload)[0]) for workload in self.words["workload"]]


class Bench:
    """A copy of the labs' folder in which the plug-ins have been written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for path in (*LABS.glob("*.wsk"), *LABS.glob("*.cfg"), *ANSWERS.glob("*.c")):
            shutil.copy(path, folder)
        checkout = LABS.parent.parent
        in_checkout = (checkout / "hardware/mechanism.h").exists()
        program = os.environ.get("WARPSIM") or (in_checkout and shutil.which(checkout / "build/warpsim"))
        program = shutil.which(program or "warpsim")
        if not program:
            raise CourseError("cannot find warpsim; put it on the PATH, or set WARPSIM to its path")
        headers = checkout if in_checkout else checkout.parent.parent / "include/warpsim"
        self.environment = {
            "WARPSIM_HEADERS": str(headers),
            **os.environ,
            "WARPSIM": os.path.abspath(program),
        }
        self.shell = functools.cache(self._shell)

    def _shell(self, command: str) -> str:
        done = subprocess.run(
            ["bash", "-c", 'warpsim() { "$WARPSIM" "$@"; }; ' + command],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode or re.search(r"[1-9]\d* failed", done.stderr):
            raise CourseError(f"`{command}` failed: {done.stderr.strip()}")
        return done.stdout

    def outputs(self, lab: int) -> list[str]:
        """What each of the lab's commands printed."""
        blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[lab].read_text("utf-8"), re.MULTILINE | re.DOTALL)
        return [self.shell(command) for command in "".join(blocks).splitlines()]

    def tables(self, lab: int) -> list[Table]:
        return [Table(output) for output in self.outputs(lab) if output]

    def column(self, name: str, arguments: str) -> list[float]:
        return Table(self.shell(f"warpsim sweep {arguments} --columns {name}"))[name]

    def run(self, arguments: str) -> Any:
        """The JSON of a run of one kernel, with the kernel's members among its own."""
        result = json.loads(self.shell(f"warpsim run --json {arguments}"))
        return result | result["kernels"][0]

    def key(self, name: str, gpu: str = "toy") -> float:
        return float(self.run(f"--gpu {gpu} chains.wsk")["config"][name])

    def plugin(self, name: str) -> str:
        self.shell(f'cc -shared -fPIC -I "$WARPSIM_HEADERS" {name}.c -o {name}.so')
        return f"--plugin {name}.so"

    def dram_rate(self) -> float:
        """The toy's, in bytes a cycle."""
        bits = (
            self.key("dram.channels") * self.key("dram.channel_bits") * self.key("dram.transfers_per_clock")
        )
        return bits / 8 * self.key("dram.clock_mhz") / self.key("sm.clock_mhz")


def claim(*facts: bool) -> None:
    """What an answer says in words. If the model no longer bears it out, the lab needs rewriting."""
    if not all(facts):
        raise AssertionError(f"fact {facts.index(False) + 1} of this claim is no longer true")


def near(found: float | list[float], expected: float | list[float], tolerance: float = 0.03) -> bool:
    values = found if isinstance(found, list) else [found]
    wanted = expected if isinstance(expected, list) else [expected] * len(values)
    return len(values) == len(wanted) and all(abs(a - b) <= tolerance * b for a, b in zip(values, wanted))


def first_near_best(settings: list[int], cycles: list[float], tolerance: float = 0.03) -> int:
    return next(setting for setting, time in zip(settings, cycles) if time <= min(cycles) * (1 + tolerance))


def exactly(value: float) -> str:
    return f"{value:,.0f}"


def about(value: float, digits: int = 2) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def listed(values: list[float] | list[int], digits: int = 10) -> str:
    *others, last = (about(value, digits) for value in values)
    return f"{', '.join(others)} and {last}"


def percent(share: float) -> str:
    return f"{about(100 * share)}%"
