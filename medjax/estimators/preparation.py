"""From a user's documents and labels to what the functional core trains on."""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import Corpus, Schedule, make_corpus
from medjax.data.documents import Vocabulary, row_hashes
from medjax.estimators.settings import Settings
from medjax.storage.checkpoint import digest

_ODD = 0xD6E8FEB86659FD93


class TrainingSet(NamedTuple):
    """Documents counted, labels coded and settings resolved; nothing is on a device yet."""

    vocabulary: Vocabulary
    counts: sparse.csr_array
    hashes: np.ndarray  # of each row of counts
    codec: Any  # a LabelCodec, a ValueCodec or None
    targets: Any  # [documents, tasks]: ±1 and 0 for unknown, or standard scores and NaN
    settings: Settings
    schedule: Schedule = Schedule()
    tuning: list[dict[str, Any]] | None = None  # what `tune` tried
    group: ProcessGroup = ProcessGroup()  # Rows are this process's; totals are all processes'.
    covariates: dict[str, list[Any]] = {}  # columns, as given
    vectors: Any = None  # `alignment.Aligned`, if the user gave some

    @property
    def known(self) -> np.ndarray:
        """Whether each document has a label for each task."""
        return np.isfinite(self.targets) if self.targets.dtype.kind == "f" else self.targets != 0

    @property
    def labelled(self) -> np.ndarray:
        return np.asarray(self.known.any(axis=1))

    @property
    def labelled_docs(self) -> np.ndarray:
        """The rows that have both a label and words."""
        return np.flatnonzero(self.labelled & (self.hashes != 0))

    @property
    def n_tokens(self) -> int:
        return int(self.group.sum(self.counts.data.sum()))

    @property
    def n_teachers(self) -> int:
        return int(self.group.sum(len(self.labelled_docs)))

    @property
    def typical_length(self) -> float:
        lengths = np.sort(self.group.concatenate(self.counts.sum(axis=1)))
        lengths = lengths[lengths > 0]
        return np.minimum(lengths, np.quantile(lengths, 0.99)).mean()  # One giant must not count.

    def subset(self, rows: np.ndarray) -> TrainingSet:
        return self._replace(
            counts=self.counts[rows],
            hashes=self.hashes[rows],
            targets=self.targets[rows],
            covariates={name: [cells[i] for i in rows] for name, cells in self.covariates.items()},
        )

    def corpus(self) -> Corpus:
        return make_corpus(self.settings.damped(self.counts), self.schedule, bucket=True)

    def padded(self, n_docs: int) -> TrainingSet:
        """With unknown labels for a corpus's padding."""
        unknown = np.nan if self.targets.dtype.kind == "f" else 0
        padding = [(0, n_docs - len(self.targets)), (0, 0)]
        return self._replace(targets=np.pad(self.targets, padding, constant_values=unknown))

    def inputs(self) -> tuple[Corpus, jax.Array, Any]:
        """For MedLDA, the arguments of `models.medlda.init` and `step` before the config."""
        corpus = self.corpus()
        return corpus, jax.device_put(self.padded(corpus.n_docs).targets), self.settings.hyper

    def keys(self) -> np.ndarray:
        """64 bits that are equal for documents with the same words and labels."""
        if self.targets.dtype.kind == "f":
            labels = self.targets.view(np.uint32)
        else:
            labels = np.column_stack([self.targets > 0, self.labelled])
        return self.hashes + row_hashes(sparse.csr_array(labels)) * np.uint64(_ODD)

    def order(self, saved: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The keys of all the documents in the order of training, and these rows' places in it.

        One process keeps its rows' order. Several sort by key, however the rows were shared.
        """
        parts = self.group.gather(self.keys())
        keys, start = np.concatenate(parts), sum(map(len, parts[: self.group.rank]))
        order = saved if saved is not None else np.sort(keys) if self.group.size > 1 else keys
        places = np.empty(len(keys), np.int64)
        places[np.argsort(keys, kind="stable")] = np.argsort(order, kind="stable")
        return order, places[start:][: len(self.hashes)]

    def digests(self) -> dict[str, str]:
        keys = np.sort(self.group.concatenate(self.keys()))
        found = {"documents": digest([np.array(self.counts.shape[1]), keys])}
        if self.group.size == 1:
            found["data"] = digest([np.array(self.counts.shape), self.hashes, self.targets])
        return found
