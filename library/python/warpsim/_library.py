"""libwarpsim through ctypes: where it is, its signatures, its errors and its streams."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Union

Value = Union[str, int, float, bool, "os.PathLike[str]"]

PACKAGE = Path(__file__).parent
# A wheel holds the program and the library. In a checkout, they are in its build folder.
INSTALLED = (PACKAGE / "bin").is_dir()
BUILD = Path(os.environ.get("WARPSIM_BUILD", PACKAGE / "../../../build")).resolve()
PROGRAM = (PACKAGE / "bin" if INSTALLED else BUILD) / "warpsim"
HEADERS = PACKAGE / "include" if INSTALLED else (PACKAGE / "../../..").resolve()

FAULT = POINTER(c_void_p)
PROGRESS = ctypes.CFUNCTYPE(c_bool, c_double, c_double, c_void_p)
SETTER = (c_bool, c_void_p, c_char_p, c_char_p, FAULT)
WRITER = (c_bool, c_void_p, c_void_p, FAULT)
# The result's type, then the arguments'.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error_message": (c_char_p, c_void_p),
    "gpu_load_with_plugins": (c_void_p, c_char_p, POINTER(c_char_p), FAULT),
    "trace_open": (c_void_p, c_char_p, FAULT),
    "gemm_new": (c_void_p, c_uint64, c_uint64, c_uint64, FAULT),
    "simulator_new": (c_void_p,),
    "run": (c_void_p, c_void_p, c_void_p, c_void_p, FAULT),
    "result_counter": (c_char_p, c_void_p, c_size_t),
    "result_get": (c_bool, c_void_p, c_char_p, POINTER(c_double), FAULT),
    "sweep_new": (c_void_p,),
    "sweep_add": (None, c_void_p, c_char_p, c_char_p),
    "sweep_run": (c_void_p, c_void_p, FAULT),
    **{f"{kind}_set": SETTER for kind in ("gpu", "workload", "simulator")},
    **{f"{kind}_watch": (None, c_void_p, PROGRESS, c_void_p) for kind in ("simulator", "sweep")},
    **{f"result_write_{form}": WRITER for form in ("json", "text", "html")},
    **{f"table_write_{form}": WRITER for form in ("json", "html")},
    **{
        f"{kind}_free": (None, c_void_p)
        for kind in ("error", "gpu", "workload", "simulator", "result", "sweep", "table")
    },
}


class Error(Exception):
    """What the simulator refused, in the words of the `warpsim` program."""


@functools.cache
def library() -> ctypes.CDLL:
    name = "libwarpsim.dylib" if sys.platform == "darwin" else "libwarpsim.so"
    loaded = ctypes.CDLL(str(PACKAGE / "lib" / name if INSTALLED else BUILD / "include" / name))
    for function, (result, *arguments) in SIGNATURES.items():
        loaded_function = getattr(loaded, f"warpsim_{function}")
        loaded_function.restype, loaded_function.argtypes = result, arguments
    return loaded


def spell(value: Value) -> str:
    """A value as it is written after a flag."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    # NumPy's booleans are no bool, but print as one.
    return {"True": "true", "False": "false"}.get(str(value), str(value))


def encode(value: Value) -> bytes:
    text = os.fsencode(spell(value))
    if b"\0" in text:
        raise Error(f"{value!r} holds a NUL character")
    return text


def call(function: str, *arguments: object) -> Any:
    """Calls warpsim_FUNCTION, and raises its error."""
    fault = c_void_p()
    extra = [byref(fault)] if SIGNATURES[function][-1] is FAULT else []
    result = getattr(library(), f"warpsim_{function}")(*arguments, *extra)
    if fault:
        message = call("error_message", fault).decode(errors="replace")
        call("error_free", fault)
        raise Error(message)
    return result


@contextlib.contextmanager
def owned(kind: str, pointer: int) -> Iterator[int]:
    try:
        yield pointer
    finally:
        call(f"{kind}_free", pointer)


def call_interruptibly(kind: str, watched: int, function: str, *arguments: object) -> int:
    """Python hears Ctrl-C only between its own instructions, so the work goes to another thread."""
    stop = threading.Event()
    go_on = PROGRESS(lambda _done, _total, _data: not stop.is_set())
    call(f"{kind}_watch", watched, go_on, None)
    with ThreadPoolExecutor(1) as pool:
        try:
            return int(pool.submit(call, function, *arguments).result())
        finally:
            stop.set()


def written(function: str, pointer: int) -> str:
    """What one of the functions that write to a FILE writes."""
    libc = ctypes.CDLL(None)
    libc.open_memstream.restype = c_void_p
    text, size = c_void_p(), c_size_t()
    stream = c_void_p(libc.open_memstream(byref(text), byref(size)))
    try:
        call(function, pointer, stream)
        return ctypes.string_at(text, size.value).decode(errors="replace")
    finally:
        libc.fclose(stream)
        libc.free(text)
