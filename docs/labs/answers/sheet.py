"""A student's sheet: lines of LABEL = VALUE among comments."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from exercises import Exercise
from lab import CourseError

MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Entry:
    line: int
    text: str


def seed_of(student: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", student).casefold().split())


def blank_sheet(student: str, exercises: dict[str, Exercise]) -> str:
    parts = [f"# Write a number after each =, and leave the other lines as they are.\nstudent = {student}\n"]
    for label, exercise in exercises.items():
        margin = f"within {exercise.tolerance:.0%}" if exercise.tolerance else "exactly"
        question = f"Lab {exercise.lab}. {exercise.question} In {exercise.unit}, {margin}."
        lines = textwrap.wrap(question, 100, break_long_words=False, break_on_hyphens=False)
        parts.append("".join(f"# {line}\n" for line in lines) + f"{label} = \n")
    return "\n".join(parts)


def read_sheet(path: Path, labels: Container[str]) -> dict[str, Entry]:
    """By label, and under "student" the name. Lines of any other form are the student's notes."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_BYTES + 1)
    if "\0" in text or len(text) > MAX_BYTES:
        raise CourseError(f"{path}: a sheet is at most 1 MiB of plain text; save it as UTF-8")
    entries: dict[str, Entry] = {}
    for number, line in enumerate(unicodedata.normalize("NFKC", text).split("\n"), 1):
        match = re.match(r"\s*(student|\d+[a-z])\s*[=:]([^#]*)", line, re.IGNORECASE)
        if not match:
            continue
        label, value = match[1].lower(), match[2].strip()
        if label != "student" and label not in labels:
            raise CourseError(f"{path}:{number}: there is no exercise {label[:20]}")
        if value and label in entries:
            raise CourseError(f"{path}:{number}: {label} is on line {entries[label].line} too; keep one")
        if value:
            entries[label] = Entry(number, value)
    if "student" not in entries:
        raise CourseError(f"{path}: there is no line `student = NAME`; put back the one that the sheet had")
    if "\ufffd" in entries["student"].text:
        raise CourseError(f"{path}:{entries['student'].line}: the name is not UTF-8; save the sheet as that")
    return entries


def read_number(text: str, unit: str) -> float | None:
    """None unless it is plain: 4.800 and 4,8 mean different things in different places."""
    number = r"(?!\d{1,3}\.\d{3}\b)(\d{1,3}(?:[, ]\d{3})+|\d+)(\.\d+)?(e[+-]?\d+)?"
    match = re.fullmatch(
        f"{number} ?(?:{unit.rstrip('s')}s?)?",
        text.replace("μ", "u"),
        re.IGNORECASE | re.ASCII,
    )
    return float(re.sub("[, ]", "", "".join(match.groups("")))) if match else None
