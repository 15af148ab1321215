"""The right result of each check, and how far from it a healthy GPU may be.

An error is the largest gap, as a share of the result's root mean square.
docs/reference/verify.md derives the tolerances. This runs inside the user's Python, 2.7 or later.
"""

import collections

MYPY = False
if MYPY:
    from typing import Any, Callable, Dict, List, Tuple  # noqa: F401

    Arrays = List[Any]
    Verdict = Dict[str, Any]

np = __import__("numpy")  # type: Any

UNITS, LENGTH, STEPS, RATE = 64, 8, 5, 0.5

STEP = 2.0**-10  # between neighbouring numbers of TF32 or float16, as a share of them
TAIL = 6  # deviations, which millions of values stay within
MARGIN = 2
APPROXIMATE = 2.0**-11  # the error of tanh.approx, the GPU's coarsest function in float32

# How many roundings' worth of noise reaches a result, and how many products lie in a row before it.
Rounding = collections.namedtuple("Rounding", "noise products")
PRODUCT = Rounding(2**0.5, 1)
FLOAT16_SUM = Rounding((512 / 4.0) ** 0.5, 1)  # the sum may be rounded after every four terms
WINOGRAD = Rounding(31.4 * 2**0.5, 1)  # F(4x4, 3x3) amplifies the noise in a tile's corner so
RECURRENCE = Rounding((2 * LENGTH) ** 0.5, 2)  # the gates forget the rest
DESCENT = Rounding(6**0.5, 3)  # the steps' errors grow no faster than the change that they make


def tolerance(rounding, ten_bits):
    # type: (Any, bool) -> float
    """Rounding adds noise. Cutting the bits off also shrinks each product, by up to a step."""
    if not ten_bits:
        return MARGIN * 2 * APPROXIMATE  # a value can be twice the root mean square
    return float(MARGIN * TAIL * STEP * (rounding.noise / 12**0.5 + rounding.products))


def judge(results, expected, allowed):
    # type: (Arrays, Arrays, float) -> Verdict
    worst = 0.0
    for result, right in zip(results, expected * (len(results) // len(expected))):
        if result.shape != right.shape:
            return {"end": "wrong", "detail": "the result has the shape " + str(result.shape)}
        if not np.isfinite(result).all():
            return {"end": "wrong", "detail": "the result holds NaN or infinity"}
        if not result.any():
            return {"end": "unwritten", "detail": "the result is all zeros"}
        worst = max(worst, float(np.abs(result - right).max() / np.sqrt(np.mean(right**2))))
    verdict = {"end": "passed", "error": worst, "tolerance": allowed}
    if worst > allowed:
        detail = "the error is {:.2g} of the result, and {:.2g} is allowed".format(worst, allowed)
        verdict.update(end="wrong", detail=detail)
    return verdict


def windows(images):
    # type: (Any) -> List[Tuple[int, int, Any]]
    """Views of the images, one for each place in a 3x3 filter."""
    size = images.shape[1] - 2
    return [(y, x, images[:, y : y + size, x : x + size]) for y in range(3) for x in range(3)]


def convolved(images, filters):
    # type: (Any, Any) -> Arrays
    return [sum(np.tensordot(view, filters[y, x], 1) for y, x, view in windows(images))]


def convolution_slopes(images, filters, upstream):
    # type: (Any, Any, Any) -> Arrays
    of_images, of_filters = np.zeros_like(images), np.zeros_like(filters)
    for y, x, view in windows(of_images):
        view += np.tensordot(upstream, filters[y, x].T, 1)
    for y, x, view in windows(images):
        of_filters[y, x] = np.tensordot(view, upstream, ([0, 1, 2], [0, 1, 2]))
    return [of_images, of_filters]


def lstm(library, sequences, kernel, recurrent):
    # type: (Any, Any, Any, Any) -> Arrays
    """The last state. The gates are in the order: input, forget, cell, output."""
    state = memory = sequences[:, 0] * 0
    for index in range(LENGTH):
        gates = library.matmul(sequences[:, index], kernel) + library.matmul(state, recurrent)
        enter, forget, new, leave = library.split(gates, 4, 1)
        enter, forget, leave = (0.5 + 0.5 * library.tanh(it / 2) for it in (enter, forget, leave))
        memory = forget * memory + enter * library.tanh(new)
        state = leave * library.tanh(memory)
    return [state]


def descend(slopes, start):
    # type: (Callable[[Arrays], Arrays], Arrays) -> Arrays
    """The change in the weights, so that doing nothing fails."""
    weights = list(start)
    for _ in range(STEPS):
        weights = [it - RATE * slope for it, slope in zip(weights, slopes(weights))]
    return [after - before for after, before in zip(weights, start)]


def trained(library, data, goal, *start):
    # type: (Any, Any, Any, *Any) -> Arrays
    def slopes(now):
        # type: (Arrays) -> Arrays
        hidden = library.tanh(library.matmul(data, now[0]))
        miss = 2 * (library.matmul(hidden, now[1]) - goal) / goal.size
        inner = library.matmul(miss, now[1].T) * (1 - hidden**2)
        return [library.matmul(data.T, inner), library.matmul(hidden.T, miss)]

    return descend(slopes, list(start))
