"""Compiles a Triton matmul and attention kernel for B200, traces the cubins, and checks the results.

micromamba create -p .tools/triton -c conda-forge triton
.tools/triton/bin/python validation/trace_triton.py build/warpsim OUTPUT_FOLDER
"""

import math
import random
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

Matrix = list[list[float]]
ROWS, WIDTH = 256, 64


def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, size: tl.tensor) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)
    columns = tl.program_id(1) * 128 + tl.arange(0, 128)
    total = tl.zeros((128, 128), tl.float32)
    for first in range(0, size, 64):
        inner = first + tl.arange(0, 64)
        left = tl.load(a + rows[:, None] * size + inner[None, :])
        total = tl.dot(left, tl.load(b + inner[:, None] * size + columns[None, :]), total)
    tl.store(c + rows[:, None] * size + columns[None, :], total)


def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, length: tl.tensor) -> None:
    rows, features = tl.program_id(0) * 128 + tl.arange(0, 128), tl.arange(0, 64)
    queries = tl.load(q + rows[:, None] * 64 + features[None, :])
    top, total = tl.full((128,), -1e30, tl.float32), tl.zeros((128,), tl.float32)
    result = tl.zeros((128, 64), tl.float32)
    for first in range(0, length, 64):
        block = (first + tl.arange(0, 64))[:, None] * 64 + features[None, :]
        scores = tl.dot(queries, tl.trans(tl.load(k + block))) / 8
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, shrink = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        total = total * shrink + tl.sum(weights, 1)
        result = tl.dot(weights.to(tl.float16), tl.load(v + block), result * shrink[:, None])
        top = new_top
    tl.store(out + rows[:, None] * 64 + features[None, :], result / total[:, None])


def trace(function: Any, grid: str, inputs: list[Matrix], wanted: Matrix) -> bool:
    warpsim, stem = sys.argv[1], Path(sys.argv[2]) / f"triton_{function.__name__}"
    jitted = triton.jit(function)
    types = dict(zip(jitted.arg_names, ["*fp16"] * len(inputs) + ["*fp32", "i32"], strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(types))}
    kernel = triton.compile(
        triton.compiler.ASTSource(jitted, types, attrs=aligned), target=GPUTarget("cuda", 100, 32)
    )
    Path(f"{stem}.cubin").write_bytes(kernel.asm["cubin"])
    for i, matrix in enumerate(inputs):
        Path(f"{stem}.in{i}").write_bytes(b"".join(struct.pack(f"{len(row)}e", *row) for row in matrix))
    expected = [value for row in wanted for value in row]
    arguments = [
        *(f"in:{stem}.in{i}" for i in range(len(inputs))),
        f"out:{4 * len(expected)}:{stem}.out",
        str(ROWS),
    ]
    # Triton appends pointers to scratch memory, which these kernels do not use.
    arguments += ["0"] * (kernel.asm["ptx"].split(".entry")[1].split(")")[0].count(".param") - len(arguments))
    command = [warpsim, "trace", "--gpu=b200", "-o", f"{stem}.wst", f"--cubin={stem}.cubin", f"--grid={grid}"]
    subprocess.run(
        [*command, f"--shared={kernel.metadata.shared}", *(f"--arg={a}" for a in arguments)], check=True
    )
    found = struct.unpack(f"{len(expected)}f", Path(f"{stem}.out").read_bytes())
    errors = [abs(a - b) for a, b in zip(found, expected, strict=True)]
    print(f"{function.__name__}: largest difference from the CPU {max(errors):.2g}")
    return all(error < 2e-3 for error in errors)


def product(a: Matrix, columns: Matrix) -> Matrix:
    return [[sum(x * y for x, y in zip(row, column, strict=True)) for column in columns] for row in a]


def transposed(matrix: Matrix) -> Matrix:
    return [list(column) for column in zip(*matrix, strict=True)]


def main() -> int:
    generator = random.Random(1)
    a, b, q, k, v = (
        [[float(generator.randint(-2, 2)) for _ in range(width)] for _ in range(ROWS)]
        for width in (ROWS, ROWS, WIDTH, WIDTH, WIDTH)
    )
    weights = [[math.exp(score / 8) for score in row] for row in product(q, k)]
    shares = [[weight / sum(row) for weight in row] for row in weights]
    results = [
        trace(matmul, "2,2", [a, b], product(a, transposed(b))),
        trace(attention, "2", [q, k, v], product(shares, transposed(v))),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
