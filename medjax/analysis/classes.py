"""Which topics go with which classes."""

import numpy as np

from medjax.estimators.base import TopicModel


def favourites(model: TopicModel) -> list[list[int]]:
    """For each topic, the class that it weighs most for, if any."""
    return [best(weights, 1) for weights in model.head_.class_weights.T]


def class_topics(model: TopicModel, n: int, against: bool = False) -> list[list[int]]:
    """For each class, the topics that add most to its score, or take most from it."""
    effects = model.head_.class_weights * np.sqrt(model.fitted_.sizes)
    return [best(row, n) for row in (-effects if against else effects)]


def best(values: np.ndarray, n: int) -> list[int]:
    """The places of the `n` largest values that are above 0."""
    if not len(values):
        return []
    order = np.argpartition(-values, min(n, len(values) - 1))[:n]
    return [int(i) for i in sorted(order, key=lambda i: (-values[i], i)) if values[i] > 0]
