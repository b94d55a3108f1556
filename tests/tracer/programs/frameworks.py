"""Runs under warpsim, and compares each piece with the CPU: frameworks.py NAME..."""

import copy
import sys

import torch
from torch import nn


def close(found, wanted, tolerance=1e-3):
    scale = wanted.detach().double().abs().max().item()
    torch.testing.assert_close(found.cpu().double(), wanted.double(), rtol=0, atol=tolerance * scale + 1e-6)


def train(model, x, dtype=torch.float32, tolerance=1e-3):
    twin = copy.deepcopy(model).to("cuda", dtype)
    outputs = model(x), twin(x.to("cuda", dtype))
    for output in outputs:
        output.float().sin().sum().backward()
    close(outputs[1], outputs[0], tolerance)
    for ours, theirs in zip(twin.parameters(), model.parameters()):
        close(ours.grad, theirs.grad, tolerance)
    close(twin.eval()(x.to("cuda", dtype)), model.eval()(x), tolerance)


def linear():
    train(nn.Sequential(nn.Linear(24, 40), nn.GELU(), nn.Linear(40, 8, bias=False)), torch.randn(3, 5, 24))
    train(nn.Linear(32, 16), torch.randn(8, 32), torch.bfloat16, 0.05)
    a, b = torch.randn(3, 4, 5, dtype=torch.float64), torch.randn(3, 5, 6, dtype=torch.float64)
    close(a.cuda() @ b.cuda(), a @ b)
    close(a[0].cuda() @ b[0, :, 1].cuda(), a[0] @ b[0, :, 1])


def convolution():
    for layout in (torch.contiguous_format, torch.channels_last):
        layers = (
            nn.Conv2d(4, 8, 3, 2, 1, bias=False),
            nn.BatchNorm2d(8),
            nn.Conv2d(8, 6, 2, dilation=2, groups=2),
        )
        train(nn.Sequential(*layers).to(memory_format=layout), torch.randn(2, 4, 9, 9))
    train(nn.ConvTranspose1d(3, 4, 3, 2), torch.randn(2, 3, 7))
    train(nn.Conv3d(2, 4, 2), torch.randn(1, 2, 4, 4, 4), torch.bfloat16, 0.05)


def attention():
    q = torch.randn(1, 2, 64, 64)
    attend = nn.functional.scaled_dot_product_attention
    close(attend(*[q.to("cuda", torch.half)] * 3, is_causal=True), attend(q, q, q, is_causal=True), 0.01)


def graph():
    x, weight = torch.ones(4, 4, device="cuda"), torch.eye(4, device="cuda")
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        x @ weight
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        y = x @ weight + 1
    x += 2
    captured.replay()
    close(y, torch.full((4, 4), 4))


def ranges():
    x = torch.ones(8, 8, device="cuda")
    with torch.autograd.profiler.emit_nvtx(), torch.cuda.nvtx.range("layer"):
        x @ x


def too_large():
    try:
        torch.empty(1 << 40, device="cuda")
    except torch.OutOfMemoryError:
        torch.ones(1, device="cuda")
    else:
        raise AssertionError("4 TiB fitted")


def compiled():
    x = torch.randn(8, 100)
    function = lambda x: (x.sin() * 2).softmax(-1)  # noqa: E731
    close(torch.compile(function)(x.cuda()), function(x))


def cupy():
    import cupy

    a = cupy.arange(12, dtype=cupy.float32).reshape(3, 4)
    assert float((a @ a.T + 1).sum()) == 1143


def fft():
    torch.fft.fft(torch.ones(8, device="cuda"))


torch.manual_seed(0)
for name in sys.argv[1:]:
    globals()[name]()
    print(name, "agrees", file=sys.stderr)
