"""The tolerances of `verify`, on NumPy models of what a healthy GPU may do with ten bits."""

import importlib
import sys
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT

# Winograd's F(4x4, 3x3): the transforms of the data, the filter and the result.
DATA = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
FILTER = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
RESULT = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


def cut(array):
    return (np.asarray(array, "float32").view("uint32") & 0xFFFFE000).view("float32")


def rounded(array):
    return cut((np.asarray(array, "float32").view("uint32") + 0x1000).view("float32"))


def exact(array):
    return np.asarray(array, "float32")


def transformed(matrix, tiles):
    """The first two axes are a tile's."""
    return np.einsum("ai,bj,ij...->ab...", matrix, matrix, tiles, optimize=True)


def tiles_of(images, size):
    views = np.lib.stride_tricks.sliding_window_view(images, (size, size), (1, 2))[:, ::4, ::4]
    return views.transpose(4, 5, 0, 1, 2, 3).reshape(size, size, -1, images.shape[-1])


class Device:
    """Each operand of a matrix product goes through `narrow`, and its result through `spoil`."""

    split = staticmethod(np.split)

    def __init__(self, narrow, spoil=lambda it: it):
        self.narrow, self.spoil = narrow, spoil

    def matmul(self, a, b):
        return self.spoil(self.narrow(a) @ self.narrow(b))

    def tanh(self, x):
        return np.tanh(x) if self.narrow is exact else rounded(np.tanh(x))  # as tanh.approx

    def convolve(self, images, filters):
        edge = images.shape[1] - 2
        across = -(-edge // 4)
        spare = (0, 4 * across - edge)
        tiles = tiles_of(np.pad(images, [(0, 0), spare, spare, (0, 0)]), 6)
        tiles = transformed(
            RESULT, self.matmul(transformed(DATA, tiles), transformed(FILTER, filters))
        )
        whole = tiles.reshape(4, 4, len(images), across, across, -1).transpose(2, 3, 0, 4, 1, 5)
        return [whole.reshape(len(images), 4 * across, 4 * across, -1)[:, :edge, :edge]]

    def convolution_slopes(self, images, filters, upstream):
        padded = np.pad(upstream, [(0, 0), (2, 2), (2, 2), (0, 0)])
        products = self.matmul(
            transformed(DATA, tiles_of(images, 6)).swapaxes(2, 3),
            transformed(RESULT.T, tiles_of(upstream, 4)),
        )
        flipped = filters[::-1, ::-1].swapaxes(2, 3)
        return [*self.convolve(padded, flipped), transformed(FILTER.T, products)]

    def solve(self, matrix, sides):
        """Elimination in blocks, whose updates are matrix products."""
        rows = np.hstack([matrix, sides])
        for start in range(0, len(matrix), 32):
            block = slice(start, start + 32)
            pivots = np.linalg.solve(rows[block, block], rows[block])
            rows = rows - self.matmul(rows[:, block], pivots)
            rows[block] = pivots
        return [rows[:, len(matrix) :]]

    def sum_in_float16(self, a, b):
        total = np.zeros((len(a), b.shape[1]), "float16")
        for k in range(0, len(b), 4):
            total = (total + self.matmul(a[:, k : k + 4], b[k : k + 4])).astype("float16")
        return [total]


@pytest.fixture
def checks(monkeypatch):
    """Each check of the real workload, as a function of a device."""
    monkeypatch.syspath_prepend(ROOT / "src/verify")
    reference, harness = map(importlib.import_module, ["reference", "harness"])

    def on(device, capability):
        monkeypatch.setattr(sys, "argv", ["", "GPU", capability])
        bench = harness.Harness(lambda graph, inputs, _: cache(lambda: graph(*inputs)))
        monkeypatch.setattr(harness, "add_figure", lambda *_: None)
        return SimpleNamespace(
            matmul=lambda: bench.matmul(lambda a, b: [device.matmul(a, b)]),
            float16=lambda: bench.matmul_float16(device.sum_in_float16, np.max),
            convolution=lambda: bench.convolution(device.convolve),
            backward=lambda: bench.convolution_backward(device.convolution_slopes),
            rnn=lambda: bench.rnn(lambda k, r, _: lambda it: reference.lstm(device, it, k, r)),
            solve=lambda: bench.solve(device.solve),
            training=lambda: bench.training(lambda *it: reference.trained(device, *it)),
        )

    return on


NAMES = ["matmul", "float16", "convolution", "backward", "rnn", "solve", "training"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("narrow", "capability"), [(exact, "7.5"), (rounded, "8.6"), (cut, "8.6")])
def test_a_healthy_gpu_passes_with_half_the_tolerance_to_spare(checks, name, narrow, capability):
    verdict = getattr(checks(Device(narrow), capability), name)()
    assert verdict["end"] == "passed"
    assert verdict["error"] < verdict["tolerance"] / 2


def test_winograd_in_tf32_is_off_by_more_than_two_percent(checks):
    assert 0.03 < checks(Device(rounded), "8.6").convolution()["error"] < 0.05


def seven_bits(array):
    return (np.asarray(array, "float32").view("uint32") & 0xFFFF0000).view("float32")


def without_a_column(product):
    product[..., -1] = 0
    return product


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "device",
    [Device(rounded, without_a_column), Device(rounded, lambda it: it * 1.05)],
    ids=["a column lost", "off by 5%"],
)
def test_a_faulty_gpu_fails(checks, name, device):
    assert getattr(checks(device, "8.6"), name)()["end"] == "wrong"


def test_bfloat16_is_not_taken_for_tf32(checks):
    assert checks(Device(seven_bits), "8.6").matmul()["end"] == "wrong"


def test_tf32_is_not_excused_on_a_gpu_without_it(checks):
    assert checks(Device(cut), "7.5").matmul()["end"] == "wrong"
