"""PyTorch's side of each check in src/verify/harness.py."""

import os

from harness import Harness, np, offered, random, run
from reference import UNITS, descend

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from harness import Graph  # noqa: F401
    from reference import Arrays, Verdict  # noqa: F401

torch = None  # type: Any


def prepare(graph, inputs, on_gpu):
    # type: (Graph, Arrays, bool) -> Callable[[], Arrays]
    tensors = [torch.from_numpy(array).to("cuda:0" if on_gpu else "cpu") for array in inputs]
    return lambda: [tensor.detach().cpu().numpy() for tensor in graph(*tensors)]


def start():
    # type: () -> Verdict
    global torch
    os.environ["USE_PYTORCH_KERNEL_CACHE"] = "0"  # what is cached needs no NVRTC
    torch = __import__("torch")
    if harness.on_gpu:
        torch.cuda.init()  # it says why not, where is_available() only says no
    return harness.start()


def product(a, b):
    # type: (Any, Any) -> Arrays
    return [torch.matmul(a, b)]


def convolve(images, filters):
    # type: (Any, Any) -> Arrays
    result = torch.nn.functional.conv2d(images.permute(0, 3, 1, 2), filters.permute(3, 2, 0, 1))
    return [result.permute(0, 2, 3, 1)]


def tracked(tensors):
    # type: (Arrays) -> Arrays
    return [tensor.detach().requires_grad_() for tensor in tensors]


def convolution_slopes(images, filters, upstream):
    # type: (Any, Any, Any) -> Arrays
    inputs = tracked([images, filters])
    return list(torch.autograd.grad(convolve(*inputs), inputs, upstream))


def recurrent_layer(kernel, recurrent, on_gpu):
    # type: (Any, Any, bool) -> Graph
    layer = torch.nn.LSTM(UNITS, UNITS, bias=False, batch_first=True)
    weights = {"weight_ih_l0": kernel.T, "weight_hh_l0": recurrent.T}
    layer.load_state_dict({name: torch.from_numpy(it) for name, it in weights.items()})
    layer.to("cuda:0" if on_gpu else "cpu")
    return lambda sequences: [layer(sequences)[0][:, -1]]


def solve():
    # type: () -> Verdict
    function = offered(torch, "linalg.solve")
    return harness.solve(lambda a, b: [function(a, b)])


def fft():
    # type: () -> Verdict
    function = offered(torch, "fft.fft")
    return harness.fft(lambda a: [function(a).real])


def compiled():
    # type: () -> Verdict
    """On a GPU, PyTorch has NVRTC compile this function when it is first used."""
    function = offered(torch, "sinc")
    return harness.compare(lambda a: [function(a)], random((1 << 20,)), lambda a: [np.sinc(a)])


def train(data, goal, *weights):
    # type: (Any, Any, *Any) -> Arrays
    def slopes(now):
        # type: (Arrays) -> Arrays
        now = tracked(now)
        guess = torch.matmul(torch.tanh(torch.matmul(data, now[0])), now[1])
        return list(torch.autograd.grad(((guess - goal) ** 2).mean(), now))

    return descend(slopes, list(weights))


harness = Harness(prepare)
run(
    [
        ("start", start),
        (
            "elementwise",
            lambda: harness.elementwise(lambda a, b: [torch.tanh(a * b) + torch.exp(-abs(a))]),
        ),
        ("matmul", lambda: harness.matmul(product)),
        ("matmul-float16", lambda: harness.matmul_float16(product, torch.max)),
        ("convolution", lambda: harness.convolution(convolve)),
        ("convolution-backward", lambda: harness.convolution_backward(convolution_slopes)),
        ("rnn", lambda: harness.rnn(recurrent_layer)),
        ("solve", solve),
        ("fft", fft),
        ("compiled", compiled),
        ("training", lambda: harness.training(train)),
    ]
)
