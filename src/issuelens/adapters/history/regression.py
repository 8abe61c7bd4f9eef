"""The linear algebra of the learner. It works in blocks and in place, since its one large table is 50 MB."""

import numpy as np

from issuelens.adapters.history.logistic import sigmoid
from issuelens.adapters.history.text import Array

_BLOCK = 200
_TOPICS, _FAINTEST_TOPIC = 100, 0.1
"""At most so many topics are found. Those with less strength are noise."""
_STEEPNESS, _RELUCTANCE = 10, 4
"""A score starts at 0.02 and passes one half once the examples' support reaches 0.4."""


def blocks(count: int) -> list[slice]:
    return [slice(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]


def score_of(value: Array) -> Array:
    """Most names do not apply to most issues, so a score starts near zero."""
    return sigmoid(_STEEPNESS * value - _RELUCTANCE)


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6)
    return scaled


def topics_of(likeness: Array) -> tuple[Array, Array]:
    """The main directions of `likeness`, and where each example lies along them.

    They join issues that say the same in other words. Like a new issue, an example is placed by the others alone.
    """

    def project(basis: Array) -> Array:
        projected: Array = likeness @ basis - likeness.diagonal()[:, None] * basis
        return projected

    count = len(likeness)
    basis = np.random.default_rng(0).standard_normal((count, min(_TOPICS, count // 10 + 1)), np.float32)
    for _ in range(2):  # subspace iteration
        basis = np.linalg.qr(project(basis))[0]
    places = project(basis)
    strengths, turns = np.linalg.eigh(basis.T @ places)
    kept = strengths > _FAINTEST_TOPIC
    turns = turns[:, kept] / np.sqrt(strengths[kept])
    return basis @ turns, unit(places @ turns)


def regress(kernel: Array, truth: Array, judged: Array, known: Array) -> tuple[Array, Array]:
    """The coefficients, and the scores that each example has from the first `known` examples alone.

    The examples are taken in order through the Cholesky factor of `kernel`, which replaces its lower triangle.
    """
    count, factor = len(kernel), kernel
    news = np.zeros_like(truth)  # what each example adds to the earlier ones; nothing where no person judged
    inverses, foresight = [], []
    for block in blocks(count):
        start, stop = block.start, block.stop
        factor[start:, block] -= factor[start:, :start] @ factor[block, :start].T
        factor[block, block] = np.linalg.cholesky(factor[block, block])
        inverses.append(np.linalg.inv(factor[block, block]))
        factor[stop:, block] = factor[stop:, block] @ inverses[-1].T
        for row, value in enumerate(factor[block, :start] @ news[:start], start):
            surprise = truth[row] - score_of(value + factor[row, start:row] @ news[start:row])
            news[row] = surprise * judged[row] / factor[row, row]
        foresight.append((factor[block, :stop] * (np.arange(stop) < known[block, None])) @ news[:stop])
    coefficients = news
    for block, inverse in zip(blocks(count)[::-1], inverses[::-1], strict=True):
        coefficients[block] = inverse.T @ (news[block] - factor[block.stop :, block].T @ coefficients[block.stop :])
    return coefficients, score_of(np.concatenate(foresight))
