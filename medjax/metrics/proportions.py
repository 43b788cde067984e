"""How well documents' topic proportions reflect their labels, which are one class each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from sklearn.metrics import cluster
lazy from sklearn.svm import LinearSVC


def clustering(proportions: np.ndarray, labels: Sequence[Any]) -> dict[str, float]:
    """With each document in its largest topic. NMI is 2I / (H(topic) + H(class))."""
    clusters = proportions.argmax(axis=1)
    table = cluster.contingency_matrix(labels, clusters, sparse=True)
    return {
        "purity": float(table.max(axis=0).sum() / len(clusters)),
        "nmi": float(cluster.normalized_mutual_info_score(labels, clusters)),
    }


def svm_scores(features: Any, signs: np.ndarray, new: Any, **settings: Any) -> np.ndarray:
    """Fit a linear SVM for each column of ±1, and score the `new` documents."""
    columns = [
        LinearSVC(random_state=0, **settings).fit(features, task).decision_function(new)
        if task.min() < task.max()
        else np.full(new.shape[0], task[0])
        for task in signs.T
    ]
    return np.column_stack(columns)
