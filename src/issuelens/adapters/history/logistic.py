"""Logistic regression and its form for lists, small enough to fit in a moment and to apply without scikit-learn."""

import numpy as np

from issuelens.adapters.history.text import Array

_STEPS = 12
_CONVERGED = 0.01
_LONGEST_STEP = 1.5


def sigmoid(odds: Array) -> Array:
    probability: Array = 0.5 + 0.5 * np.tanh(odds / 2)
    return probability


def fit_logistic(
    features: Array, truth: Array, weights: Array, penalty: Array | float, start: Array | None = None
) -> Array:
    """By Newton's method, which takes fewer steps from a `start` that is near."""
    coefficients = np.zeros(features.shape[1]) if start is None else start.copy()
    for _ in range(_STEPS):
        probability = sigmoid(features @ coefficients.astype(features.dtype))
        slope = (weights * (probability - truth)).astype(features.dtype) @ features + penalty * coefficients
        scaled = features * np.sqrt(weights * probability * (1 - probability)).astype(features.dtype)[:, None]
        curvature = scaled.T @ scaled
        step = np.linalg.solve(curvature + penalty * np.eye(len(coefficients)), slope)
        coefficients -= step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < _CONVERGED:
            break
    return coefficients


def softmax(odds: Array, among: Array) -> Array:
    """Each row's shares, which are 0 outside `among`."""
    odds = np.where(among, odds, -1e9)
    mass = np.exp(odds - odds.max(axis=1, keepdims=True)) * among
    shares: Array = mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-9)
    return shares


def fit_listwise(features: Array, usable: Array, right: Array, prior: Array, penalty: float) -> Array:
    """Weights near `prior` that put some right entry first. `features` is by list, entry and feature."""
    answerable = right.any(axis=1)
    features, usable, right = features[answerable], usable[answerable], right[answerable]
    weights, flat = prior.copy(), features.reshape(-1, len(prior))
    for _ in range(2 * _STEPS):  # Newton's method, with the curvature of the convex half of the loss
        odds = features @ weights.astype(features.dtype)
        everyone, wanted = softmax(odds, usable), softmax(odds, right)
        means = (everyone[:, None] @ features)[:, 0]
        curvature = (flat.T * everyone.ravel()) @ flat - means.T @ means + penalty * np.eye(len(prior))
        step = np.linalg.solve(curvature, (everyone - wanted).ravel() @ flat + penalty * (weights - prior))
        weights -= step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        if np.abs(step).max() < _CONVERGED:
            break
    return weights
