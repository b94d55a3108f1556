#!/usr/bin/env python3
"""Hands out sheets of exercises whose numbers differ from student to student, and marks them."""

from __future__ import annotations

import argparse
import re
import sys
import tempfile
import textwrap
from pathlib import Path

from exercises import Exercise, variant
from lab import ANSWERS, PAGES, Bench, CourseError
from sheet import Entry, blank_sheet, read_number, read_sheet, seed_of
from solutions import SOLUTIONS


def parse_labs(text: str) -> list[int]:
    ranges = [re.fullmatch(r" *(\d\d?)(?:-(\d\d?))? *", part) for part in text.split(",")]
    labs = [lab for part in ranges if part for lab in range(int(part[1]), int(part[2] or part[1]) + 1)]
    if not all(ranges) or not labs or not set(labs) <= set(PAGES):
        raise argparse.ArgumentTypeError(f"expected labs from 1 to {max(PAGES)}, as in 1-4,9")
    return labs


def exercises_of(student: str, options: argparse.Namespace) -> dict[str, Exercise]:
    everything = variant(f"{options.seed}/{seed_of(student)}")
    return {label: exercise for label, exercise in everything.items() if exercise.lab in options.labs}


def hand_out(options: argparse.Namespace) -> bool:
    paths = [options.output / f"{student}.txt" for student in options.students]
    for student, path in zip(options.students, paths):
        if not re.fullmatch(r"\w[\w .@'-]*", student):
            raise CourseError(f"{student!r} cannot name a file; use letters, digits, spaces and . @ ' -")
        if path.exists() or [seed_of(other) for other in options.students].count(seed_of(student)) > 1:
            raise CourseError(f"{path} would be overwritten; give each student a name of their own")
    options.output.mkdir(parents=True, exist_ok=True)
    for student, path in zip(options.students, paths):
        path.write_text(blank_sheet(student, exercises_of(student, options)), "utf-8")
        print(path)
    return True


def find_fault(bench: Bench, exercise: Exercise, entry: Entry | None) -> str | None:
    if not entry:
        return "not answered"
    given, right = read_number(entry.text, exercise.unit), exercise.answer(bench)
    if given is not None and abs(given - right) <= exercise.tolerance * right:
        return None
    cause = f"is not a plain number of {exercise.unit}" if given is None else "is wrong"
    return f"line {entry.line}: {entry.text[:40]!r} {cause}; the answer is {right:.0f}"


def check(options: argparse.Namespace, bench: Bench) -> bool:
    seen: dict[str, Path] = {}
    for path in options.sheets:
        try:
            entries = read_sheet(path, variant(""))
        except (CourseError, OSError) as fault:
            print(f"course: {fault}", file=sys.stderr)
            continue
        student = entries["student"].text
        if seen.setdefault(seed_of(student), path) != path:
            print(f"course: {path} has the same student as {seen[seed_of(student)]}", file=sys.stderr)
            continue
        exercises = exercises_of(student, options)
        faults = {label: find_fault(bench, task, entries.get(label)) for label, task in exercises.items()}
        print(f"{path}: {student[:60]!r} has {list(faults.values()).count(None)} of {len(faults)} right")
        print("".join(f"  {label}: {fault}\n" for label, fault in faults.items() if fault), end="")
    return len(seen) == len(set(options.sheets))


def solve(options: argparse.Namespace, bench: Bench) -> bool:
    print(f"student = {options.student}")
    for label, exercise in exercises_of(options.student, options).items():
        print(f"{label} = {exercise.answer(bench):.0f} {exercise.unit}")
    return True


def answer_page(lab: int, bench: Bench) -> str:
    title = PAGES[lab].read_text("utf-8").splitlines()[0]
    answers = [
        textwrap.fill(answer, 120, initial_indent=f"{i}. ", subsequent_indent="   ", break_on_hyphens=False)
        for i, answer in enumerate(SOLUTIONS[lab](bench), 1)
    ]
    return (
        f"{title}: answers\n\n<!-- Written by `course.py update` from solutions.py. -->\n\n"
        + "\n".join(answers)
        + "\n"
    )


def update(options: argparse.Namespace, bench: Bench) -> bool:
    for lab in options.labs:
        path, page = ANSWERS / PAGES[lab].name, answer_page(lab, bench)
        if not path.exists() or path.read_text("utf-8") != page:
            path.write_text(page, "utf-8")
            print(path)
    return True


def main() -> int:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--labs", type=parse_labs, default=list(PAGES), help="such as 1-4,9; by default all")
    seeded = argparse.ArgumentParser(add_help=False, parents=[common])
    seeded.add_argument("--seed", default="", help="any word, such as the term; the same in every command")
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    sheets = commands.add_parser("sheets", parents=[seeded], help="write STUDENT.txt for each student")
    sheets.add_argument("students", nargs="+", metavar="STUDENT")
    sheets.add_argument("-o", "--output", type=Path, default=Path(), metavar="FOLDER")
    commands.add_parser("check", parents=[seeded], help="mark sheets").add_argument(
        "sheets", nargs="+", type=Path
    )
    commands.add_parser("solve", parents=[seeded], help="print a student's answers").add_argument("student")
    commands.add_parser("update", parents=[common], help="write the labs' answers again from the simulator")
    options = parser.parse_args()
    try:
        if options.command == "sheets":
            return not hand_out(options)
        with tempfile.TemporaryDirectory() as folder:
            command = {"check": check, "solve": solve, "update": update}[options.command]
            return not command(options, Bench(Path(folder)))
    except (CourseError, OSError) as fault:
        print(f"course: {fault}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
