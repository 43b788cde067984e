"""What the models with `partial_fit` share."""

from typing import Any, Self

import numpy as np

from medjax.corpus import check_table_sizes
from medjax.data.documents import row_hashes
from medjax.estimators.learner import Learner
from medjax.estimators.preparation import TrainingSet


class Incremental(Learner):
    def partial_fit(self, x: Any, y: Any = None) -> Self:
        """Learn from more documents, whose new words join the vocabulary.

        The first call resolves the settings, and is the only one that `min_df` and `max_df` prune.
        """
        if not self.__sklearn_is_fitted__():
            self.history_ = []
            return self._absorb(self.prepare(x), is_first=True)
        x = x if hasattr(x, "__len__") or hasattr(x, "shape") else list(x)
        vocabulary = self.vocabulary_.extended(x)
        counts = vocabulary.count(x).counts
        if not counts.nnz:
            return self
        check_table_sizes(counts.shape[0], counts.shape[1], self.settings_.n_topics)
        targets = np.zeros((counts.shape[0], 0), np.int8)
        data = TrainingSet(vocabulary, counts, row_hashes(counts), None, targets, self.settings_)
        return self._absorb(data, is_first=False)

    def _absorb(self, data: TrainingSet, is_first: bool) -> Self:
        raise NotImplementedError

    def _publish_part(self, data: TrainingSet, word_topic: np.ndarray, **arrays: Any) -> Self:
        """Memory must not grow with the documents, so the model forgets which it has seen."""
        return self._publish(data._replace(hashes=data.hashes[:0]), word_topic, **arrays)


def with_rows(table: np.ndarray, n_rows: int) -> np.ndarray:
    return np.pad(table, [(0, n_rows - len(table)), (0, 0)])


def shuffled(data: TrainingSet, size: int) -> np.ndarray:
    """Files are often sorted by subject, and neighbours are updated together."""
    return np.random.default_rng(data.settings.seed).permutation(size)
