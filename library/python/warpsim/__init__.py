"""A cycle-level simulator of NVIDIA GPUs. docs/python.md is the manual.

Options have the names of the program's flags, with `_` for `-`.
"""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import json
import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union

from ._library import HEADERS, PROGRAM, Error, Value, call, call_interruptibly, encode, owned, spell, written
from ._results import Result, Row, Table

__all__ = ["HEADERS", "Error", "Gemm", "Result", "Row", "Table", "run", "sweep", "trace", "version"]

File = Union[str, "os.PathLike[str]"]
Values = Union[Value, Iterable[Value]]
_RUN_OPTIONS = ("threads", "cache", "sample", "sustained", "tune", "detail", "explain")


@dataclass(init=False)
class Gemm:
    """D (m by n) = A (m by k) times B (k by n), with options of `warpsim gemm` such as type="bf16"."""

    options: dict[str, Value]

    def __init__(self, m: int, n: int, k: int, **options: Value) -> None:
        self.options = {"m": m, "n": n, "k": k, **options}


def version() -> str:
    return str(call("version").decode())


def _several(values: Values) -> list[Value]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def _joined(values: Values) -> str:
    return ",".join(map(spell, _several(values)))


def _flag(option: str) -> str:
    return option.replace("_", "-")


def _read_result(result: int) -> Result:
    counters, value = {}, ctypes.c_double()
    for name in itertools.takewhile(bool, (call("result_counter", result, i) for i in itertools.count())):
        call("result_get", result, name, ctypes.byref(value))
        counters[name.decode()] = value.value
    document, text, page = (written(f"result_write_{form}", result) for form in ("json", "text", "html"))
    return Result(counters, json.loads(document), text, page)


def run(
    workload: File | Gemm,
    gpu: File,
    config: Mapping[str, Values] | None = None,
    plugins: File | Iterable[File] = (),
    **options: Value,
) -> Result:
    """Simulates a trace or a GEMM. `config` changes config keys.

    The options are threads, cache, sample, sustained, tune, detail and explain, and a trace's kernel,
    launches and cubin. With detail=False the page has no listing and no timeline, which is quicker.
    """
    paths = [encode(path) for path in _several(plugins)]
    listed = (ctypes.c_char_p * (len(paths) + 1))(*paths)
    with contextlib.ExitStack() as objects:
        chip = objects.enter_context(owned("gpu", call("gpu_load_with_plugins", encode(gpu), listed)))
        simulator = objects.enter_context(owned("simulator", call("simulator_new")))
        work = (
            call("gemm_new", 1, 1, 1) if isinstance(workload, Gemm) else call("trace_open", encode(workload))
        )
        objects.enter_context(owned("workload", work))
        for key, values in (config or {}).items():
            call("gpu_set", chip, encode(key), encode(_joined(values)))
        problem = workload.options if isinstance(workload, Gemm) else {}
        defaults: dict[str, Value] = {"detail": True}
        for option, value in (defaults | problem | options).items():
            kind, target = ("simulator", simulator) if option in _RUN_OPTIONS else ("workload", work)
            call(f"{kind}_set", target, encode(_flag(option)), encode(value))
        done = call_interruptibly("simulator", simulator, "run", simulator, chip, work)
    with owned("result", done):
        return _read_result(done)


def _describe(workload: File | Gemm) -> tuple[str, Value]:
    if isinstance(workload, Gemm):
        return "gemm", " ".join(f"{_flag(name)}={spell(value)}" for name, value in workload.options.items())
    return "file" if Path(workload).suffix.lower() in (".cfg", ".conf", ".sweep") else "trace", workload


def _axis(keys: str | tuple[str, ...], values: Values | Iterable[Sequence[Value]]) -> list[tuple[str, Value]]:
    points: list[Any] = (
        [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    )
    names = (keys,) if isinstance(keys, str) else keys
    rows = [[point] if isinstance(keys, str) else _several(point) for point in points]
    if any(len(row) != len(names) for row in rows):
        raise Error(f"each value of {keys} needs {len(names)} parts")
    flags: list[tuple[str, Value]] = []
    for i, name in enumerate(names):
        cells = [
            f"[{_joined(row[i])}]" if isinstance(row[i], (list, tuple)) else _joined(row[i]) for row in rows
        ]
        flags.append(("with" if i else "vary", f"{name}={','.join(cells)}"))
    return flags


def sweep(
    workloads: File | Gemm | Iterable[File | Gemm],
    gpus: File | Iterable[File] = (),
    vary: Mapping[str, Values] | Mapping[tuple[str, ...], Iterable[Sequence[Value]]] | None = None,
    config: Mapping[str, Values] | None = None,
    plugins: File | Iterable[File] = (),
    counters: str | Iterable[str] = (),
    **options: Value,
) -> Table:
    """Runs every workload on every GPU at every combination of the values in `vary`, on all cores.

    A workload may be a sweep file. Keys in a tuple move together. `counters` get columns of their own. The
    options are jobs, cache, cache_dir, no_cache, sample, exact, thorough, tune, sustained and sensitivity.
    """
    flags: list[tuple[str, Value]] = [("plugin", path) for path in _several(plugins)]
    flags += map(_describe, [workloads] if isinstance(workloads, (str, os.PathLike, Gemm)) else workloads)
    flags += [("gpu", gpu) for gpu in _several(gpus)]
    for keys, values in (vary or {}).items():
        flags += _axis(keys, values)
    for key, value in (config or {}).items():
        flags.append(
            ("set", f"{key}=[{_joined(value)}]" if len(_several(value)) > 1 else f"{key}={_joined(value)}")
        )
    flags += [("counter", name) for name in _several(counters)]
    flags += [(_flag(option), value) for option, value in options.items()]
    with owned("sweep", call("sweep_new")) as described:
        for flag, text in flags:
            call("sweep_add", described, encode(flag), encode(text))
        with owned("table", call_interruptibly("sweep", described, "sweep_run", described)) as table:
            lines = written("table_write_json", table).rstrip("\n").split("\n")
            return Table(map(json.loads, lines), written("table_write_html", table))


def trace(command: File | Sequence[Value], output: File, gpu: File, **options: Value) -> Path:
    """Runs a CUDA program with no GPU, as `warpsim trace` does, and returns the path of its trace."""
    flags = [
        f"--{_flag(option)}" if value is True else f"--{_flag(option)}={spell(value)}"
        for option, value in dict(options, gpu=gpu, output=output).items()
        if value is not False
    ]
    words: list[Value] = [PROGRAM, "trace", *flags, "--", *_several(command)]
    done = subprocess.run([encode(word) for word in words], capture_output=True, check=False)
    said = done.stderr.decode(errors="replace")
    # A notebook shows only what goes through sys.stdout.
    print(done.stdout.decode(errors="replace"), "" if done.returncode else said, sep="", end="")
    if done.returncode:
        raise Error(said.strip())
    return Path(output)
