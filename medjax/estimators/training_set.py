"""What a model is trained on: counts, labels, other inputs and settings, all on the host."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from scipy import sparse

from medjax.arrays.digests import digest, row_hashes
from medjax.arrays.processes import ProcessGroup
from medjax.corpus import Corpus, Schedule, make_corpus
from medjax.data.documents import Limits, Vocabulary, damp, only_words
from medjax.estimators.settings import Settings

_ODD = np.uint64(0xD6E8FEB86659FD93)


@dataclasses.dataclass(frozen=True)
class TrainingSet:
    """What `prepare` returns. Its rows are this process's; its totals are the whole corpus's.

    Attributes:
        vocabulary: names the columns of `counts`.
        counts: documents x words.
        hashes: of each row of `counts`, and 0 for an empty one.
        targets: documents x tasks: ±1 and 0 for unknown, or standard scores and NaN.
        codec: a `LabelCodec` or `ValueCodec`, which made the targets; None without labels.
        n_docs: the documents in the corpus, even if this is a `subset`.
        n_tokens: likewise.
        params: the model's settings as they were given, with None for those left out.
        settings: the same, resolved.
        extras: those of the model's `inputs` that were given, by name.
        group: the processes that hold the corpus.
        schedule: of the Gibbs engine.
        tuning: what `tune` tried.
        saved_order: the keys of the documents, in the order of the run that is being resumed.
        copies: equal for rows that are copies or nearly so, if there are labels.
        background: whether each word is in the background topic, if there is one.
        folds: waits for the predictions of `folds.running`, if they have been started.
        limits: those that chose the vocabulary.
        start: a `starts.Start`, if the fit goes on from an earlier model.
    """

    vocabulary: Vocabulary
    counts: sparse.csr_array
    hashes: np.ndarray
    targets: Any
    codec: Any
    n_docs: int
    n_tokens: int
    params: Mapping[str, Any] = frozendict()
    settings: Settings = dataclasses.field(default_factory=Settings)
    extras: Mapping[str, Any] = frozendict()
    group: ProcessGroup = ProcessGroup()
    schedule: Schedule = Schedule()
    tuning: list[dict[str, Any]] | None = None
    saved_order: np.ndarray | None = None
    copies: Any = None
    background: np.ndarray | None = None
    folds: Any = None
    limits: Limits = Limits()
    start: Any = None

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, counts: sparse.csr_array, group: ProcessGroup = ProcessGroup()
    ) -> TrainingSet:
        """Of counts alone."""
        totals = map(int, group.sum([counts.shape[0], counts.data.sum()]))
        no_targets = np.zeros((counts.shape[0], 0), np.int8)
        fields: Any = (vocabulary, counts, row_hashes(counts), no_targets, None, *totals)
        return cls(*fields).replace(group=group)

    def replace(self, **changes: Any) -> TrainingSet:
        return dataclasses.replace(self, **changes)

    def with_settings(self, **changes: Any) -> TrainingSet:
        return self.replace(settings=self.settings._replace(**changes))

    @property
    def covariates(self) -> np.ndarray:
        """[documents, features], centred, with a row for each of `targets`; 0 where unknown."""
        if "covariates" not in self.extras:
            return np.zeros((len(self.targets), 0), np.float32)
        values = self.extras["covariates"].values
        return np.pad(values, [(0, len(self.targets) - len(values)), (0, 0)])

    @property
    def known(self) -> np.ndarray:
        """Whether each document has a label for each task."""
        return np.isfinite(self.targets) if self.targets.dtype.kind == "f" else self.targets != 0

    @property
    def labelled(self) -> np.ndarray:
        """Whether each document has any label."""
        return np.asarray(self.known.any(axis=1))

    @property
    def labelled_docs(self) -> np.ndarray:
        """The rows that have both a label and words."""
        return np.flatnonzero(self.labelled & (self.hashes != 0))

    @property
    def n_labelled_docs(self) -> int:
        return int(self.group.sum(len(self.labelled_docs)))

    @property
    def typical_length(self) -> float:
        """N, the mean tokens of a document, with the longest hundredth cut to size."""
        lengths = np.sort(self.group.concatenate(self.counts.sum(axis=1)))
        lengths = lengths[lengths > 0]
        return np.minimum(lengths, np.quantile(lengths, 0.99)).mean()

    @property
    def carried_words(self) -> np.ndarray:
        """Whether each word has counts that are carried over from `start`."""
        if self.start and self.start.carried:
            return self.start.knows(self.vocabulary)
        return np.zeros(self.counts.shape[1], bool)

    def subset(self, rows: np.ndarray) -> TrainingSet:
        extras = {name: extra.subset(rows) for name, extra in self.extras.items()}
        parts = {name: getattr(self, name)[rows] for name in ("counts", "hashes", "targets")}
        copies = None if self.copies is None else self.copies[rows]
        return self.replace(**parts, extras=extras, copies=copies, folds=None)

    def foreground(self) -> TrainingSet:
        """What the sampler sees: without the background's words, or its topic, the last."""
        if self.background is None:
            return self
        data = self.replace(counts=only_words(self.counts, ~self.background), background=None)
        return data.with_settings(n_topics=self.settings.n_topics - 1, background=False)

    def shuffle(self, size: int) -> np.ndarray:
        """A random order, since files are often sorted and neighbours are updated together."""
        return np.random.default_rng(self.settings.seed).permutation(size)

    def corpus(self) -> Corpus:
        """The counts, laid out for the Gibbs engine on one device."""
        counts = damped(self.foreground().counts, self.settings)
        return make_corpus(counts, self.schedule, bucket=True)

    def padded(self, n_docs: int) -> TrainingSet:
        """With unknown labels and covariates for a corpus's padding."""
        unknown = np.nan if self.targets.dtype.kind == "f" else 0
        padding = [(0, n_docs - len(self.targets)), (0, 0)]
        return self.replace(targets=np.pad(self.targets, padding, constant_values=unknown))

    def inputs(self) -> tuple[Corpus, jax.Array, Any]:
        """For MedLDA, the arguments of `models.medlda.init` and `step` before the config."""
        corpus = self.corpus()
        return corpus, jax.device_put(self.padded(corpus.n_docs).targets), self.settings.hyper

    def keys(self, with_covariates: bool = True) -> np.ndarray:
        """64 bits that are equal for documents with the same words, labels and covariates."""
        if self.targets.dtype.kind == "f":
            labels = self.targets.view(np.uint32)
        else:
            labels = np.column_stack([self.targets > 0, self.labelled])
        keys = self.hashes + row_hashes(sparse.csr_array(labels)) * _ODD
        if with_covariates and "covariates" in self.extras:
            keys = keys * _ODD + row_hashes(sparse.csr_array(self.covariates.view(np.uint32)))
        return keys

    def order(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys of all the documents in the order of training, and these rows' places in it.

        One process keeps its rows' order. Several sort by key, however the rows were shared.
        """
        parts = self.group.gather(self.keys())
        keys, start = np.concatenate(parts), sum(map(len, parts[: self.group.rank]))
        order = self.saved_order
        if order is None:
            order = np.sort(keys) if self.group.size > 1 else keys
        places = np.empty(len(keys), np.int64)
        places[np.argsort(keys, kind="stable")] = np.argsort(order, kind="stable")
        return order, places[start:][: len(self.hashes)]

    def digests(self) -> dict[str, str]:
        """Of the documents and labels in any order and, on one process, in theirs."""
        keys = np.sort(self.group.concatenate(self.keys(with_covariates=False)))
        found = {"documents": digest([np.array(self.counts.shape[1]), keys])}
        if self.group.size == 1:
            found["data"] = digest([np.array(self.counts.shape), self.hashes, self.targets])
        return found


def damped(counts: sparse.csr_array, settings: Settings) -> sparse.csr_array:
    """The counts that a model with these settings sees."""
    return damp(counts) if getattr(settings, "damp_counts", False) else counts
