"""CSV files as people save them, and files that appear whole."""

from __future__ import annotations

import codecs
import csv
import io
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .case import InputError

MAX_BYTES = 256 << 20
MISSING = {"", "n/a", "na", "nan", "null", "none", "-"}
# Numbers that can only be read one way.
WITH_DECIMAL_COMMA = re.compile(
    r"-?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d{1,3}(\.\d{3})+,\d+|\d{1,3}(\.\d{3}){2,})"
)
WITH_DECIMAL_POINT = re.compile(
    r"-?(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,})"
)
# And those that can be read in two.
GROUPED = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+")
NUMBER = re.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")


@dataclass
class Row:
    where: str
    cells: dict[str, str]  # by lower-case column name
    decimal_mark: str  # "" if the file does not show whether a comma is one

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def optional(self, column: str, *, whole: bool = False) -> float | None:
        """A column that is `whole` holds counts, so a mark before three digits can only group them."""
        if self.text(column).lower() in MISSING:
            return None
        text = re.sub(r"[\s'’]", "", self.text(column))
        if whole and GROUPED.fullmatch(text):
            return float(re.sub("[.,]", "", text))
        if not self.decimal_mark and "," in text:
            raise InputError(
                f"{self.where}: {column} is '{text}', whose comma could be decimal or could group thousands; "
                "save the table with decimal points and no grouping"
            )
        if self.decimal_mark == ",":
            text = text.translate(str.maketrans(",.", ".,"))
        try:
            value = float(text.replace(",", "")) if NUMBER.fullmatch(text) else math.nan
        except ValueError:
            value = math.nan
        if not 0 <= value < math.inf:
            raise InputError(
                f"{self.where}: {column} is '{self.text(column)}', but must be a number, not negative"
            )
        return value

    def number(self, column: str, *, whole: bool = False) -> float:
        value = self.optional(column, whole=whole)
        if not value:
            raise InputError(f"{self.where}: {column} must be a number above 0")
        return value


def write_whole(path: Path, data: bytes) -> None:
    """A full disk or Ctrl-C leaves what was there before."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    unfinished = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        unfinished.write_bytes(data)
        unfinished.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        unfinished.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: a table is at most {MAX_BYTES >> 20} MiB long")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def find_header(lines: list[str], is_header: Callable[[set[str]], bool]) -> tuple[int, str] | None:
    for index, line in enumerate(lines):
        for separator in ",;\t|":
            if is_header({column_name(cell.strip().strip('"')) for cell in line.split(separator)}):
                return index, separator
    return None


def decimal_mark(cells: list[str], separator: str) -> str:
    if any(map(WITH_DECIMAL_COMMA.fullmatch, cells)):
        return ","
    return "." if separator == "," or any(map(WITH_DECIMAL_POINT.fullmatch, cells)) else ""


def read_rows(path: Path, text: str, is_header: Callable[[set[str]], bool]) -> list[Row] | None:
    """The rows below the first line that `is_header` accepts, or None if there is no such line."""
    lines = io.StringIO(text, newline=None).readlines()
    found = find_header(lines, is_header)
    if not found:
        return None
    reader = csv.reader(lines[found[0] :], delimiter=found[1], skipinitialspace=True)
    rows = []
    try:
        header = [column_name(cell) for cell in next(reader)]
        for cells in reader:
            where = f"{path}:{found[0] + reader.line_num}"
            # Blank lines, notes, a profiler's messages and repeated headers are no data.
            if sum(bool(cell.strip()) for cell in cells) < 2 or cells[0].startswith(("==", "#")):
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{where}: {len(cells)} cells under {len(header)} columns; quote those with '{found[1]}'"
                )
            if [column_name(cell) for cell in cells] != header:
                rows.append(Row(where, {name: cell.strip() for name, cell in zip(header, cells)}, ""))
    except csv.Error as error:
        raise InputError(f"{path}:{found[0] + reader.line_num}: {error}") from error
    mark = decimal_mark([cell for row in rows for cell in row.cells.values()], found[1])
    for row in rows:
        row.decimal_mark = mark
    return rows
