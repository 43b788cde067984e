"""What training leaves. Storage, the command line and the report see a model only through this."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from medjax.data.documents import Counted, Vocabulary
from medjax.engines.batching import infer_proportions, normalised
from medjax.engines.inference import Topics, word_shares
from medjax.estimators.settings import Settings
from medjax.estimators.topic_names import name_topics
from medjax.estimators.training_set import TrainingSet, damped
from medjax.metrics import topics as topic_metrics

type WordShares = Iterator[tuple[np.ndarray, np.ndarray]]

_FEWEST_WORDS = 100  # With fewer, topics cannot help sharing them.


class Edits(NamedTuple):
    """What a user has made of the topics as trained. Either part is empty if it changes nothing."""

    groups: Sequence[Sequence[int]] = ()  # for each topic that is shown, those that make it up
    names: Sequence[str | None] = ()  # likewise; None leaves one its automatic name


class Learnt(NamedTuple):
    """All that a file holds of a model's topics."""

    settings: Settings
    vocabulary: Vocabulary
    arrays: dict[str, np.ndarray]  # Their names are part of the file format.
    inputs: Mapping[str, Any]  # each input's record
    edits: Edits = Edits()

    @classmethod
    def of(cls, data: TrainingSet, **arrays: ArrayLike) -> Learnt:
        records = {name: extra.record() for name, extra in data.extras.items()}
        on_host = {name: np.asarray(array) for name, array in arrays.items()}
        return cls(data.settings, data.vocabulary, on_host, records)


class Summary(NamedTuple):
    """What a model has to say of itself, besides its topics' words."""

    size: str = ""  # if it chose how many topics to use
    notes: tuple[str, ...] = ()
    correlations: np.ndarray | None = None  # [topics, topics]


class Fitted:
    """Topics as `topic_word`, [words, topics] weights, and `topic_sizes`, the tokens of each.

    A document is inferred under them as in LDA, from the settings `alpha` and `inference_steps`.
    A subclass overrides what differs.
    """

    reads_covariates = False  # whether `infer` does

    def __init__(self, learnt: Learnt) -> None:
        self.learnt = learnt
        self.settings, self.vocabulary, self.arrays, self.inputs, _ = learnt
        self._rankings: dict[tuple[int, bool], np.ndarray] = {}

    @classmethod
    def of(cls, model: Any, learnt: Learnt) -> Self:
        """Override this to take code from the `model`, since no file holds any."""
        return cls(learnt)

    @property
    def original(self) -> Fitted:
        """The topics as trained, before any were merged, dropped or renumbered."""
        return self

    @property
    def groups(self) -> Sequence[Sequence[int]]:
        """For each topic, those of the `original` that make it up."""
        return [[topic] for topic in range(self.settings.n_topics)]

    @cached_property
    def names(self) -> list[str]:
        words = self.top_words(8, distinctive=True)
        return name_topics(words, self.learnt.edits.names, self.background)

    @property
    def background(self) -> int | None:
        """The topic of the words that every class uses alike, if there is one."""
        return self.settings.n_topics - 1 if getattr(self.settings, "background", False) else None

    @property
    def sizes(self) -> np.ndarray:
        """[topics]: how much of the training corpus each explains; 0 for one not in use."""
        return self.arrays["topic_sizes"]

    def word_topic(self) -> np.ndarray:
        """[words, topics]: how much of each word each topic explains."""
        return self.arrays["topic_word"] * self.sizes.astype(np.float32)

    def topic_word(self) -> np.ndarray:
        """φ, [topics, words]. A topic that is not in use is uniform."""
        return normalised(self.arrays["topic_word"].T.astype(np.float64))

    def word_weights(self) -> np.ndarray:
        """[topics, words]: the model's own parameters, whose sparsity is judged."""
        return self.topic_word()

    @cached_property
    def topics(self) -> Topics:
        """φ, on the device."""
        return Topics.from_counts(self.arrays["topic_word"], 0)

    def infer(self, counted: Counted) -> np.ndarray:
        """[documents, topics] proportions. An empty document gets equal shares."""
        return self._expected_proportions(counted.counts, self.settings.inference_steps)

    def mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        """θ, with which the rest of each document is predicted."""
        return topic_metrics.dirichlet_mixtures(self.topics, self.settings.alpha, counts)

    def perplexity(self, counted: Counted) -> float:
        """By document completion; NaN for a model that gives no probabilities."""
        return topic_metrics.perplexity(self.topics, counted.counts, self.mixtures)

    def perplexities(self, counted: Counted) -> dict[str, float]:
        """That and any others, by name."""
        return {"perplexity": self.perplexity(counted)}

    def score(self, counted: Counted) -> float:
        """How well the documents are explained, for each token; higher is better."""
        return -float(np.log(self.perplexity(counted)))

    def word_shares(self, counted: Counted) -> WordShares:
        """Each document's words, and their [words, topics] parts of its proportions."""
        # Taking EM's last step here shows how each word is shared among the topics.
        nearly = self._expected_proportions(counted.counts, self.settings.inference_steps - 1)
        documents = each_document(damped(counted.counts, self.settings))
        for proportions, (columns, repeats) in zip(nearly, documents, strict=True):
            weights = proportions * repeats.sum() + self.settings.alpha
            yield columns, word_shares(self.topics, columns, repeats, weights)

    def summary(self, n_words: int) -> Summary:
        return Summary()

    def top_words(self, n: int, distinctive: bool) -> list[list[str]]:
        """Each topic's best words, of those that it holds."""
        held = self._whole_words()
        return [
            [self.vocabulary.name(column) for column in columns if held[column, topic]]
            for topic, columns in enumerate(self.top_columns(n, distinctive).tolist())
        ]

    def top_columns(self, n: int, distinctive: bool) -> np.ndarray:
        """[topics, n]: the most distinctive words, or else the most probable."""
        if n < 1:
            raise ValueError(f"the number of words must be at least 1; got {n}")
        if (n, distinctive) not in self._rankings:
            ranking = topic_metrics.rank_words(self._whole_words(), n, distinctive)
            self._rankings[n, distinctive] = ranking
        return self._rankings[n, distinctive]

    def judged_columns(self, n: int) -> np.ndarray:
        """The most probable words, for coherence. An empty topic has none to judge."""
        return self.top_columns(n, distinctive=False)[self.sizes > 0]

    def _whole_words(self) -> np.ndarray:
        """Characters help to predict, but words are what can be read."""
        table = self.word_topic()
        if self.vocabulary.pieces.size:
            table = table.copy()
            table[self.vocabulary.pieces] = 0
        return table

    def _expected_proportions(self, counts: sparse.csr_array, n_steps: int) -> np.ndarray:
        counts = damped(counts, self.settings)
        return infer_proportions(self.topics, counts, self.settings.alpha, n_steps)


class FittedCounts(Fitted):
    """Topics as `counts`, [words, topics], which the prior `beta` smooths."""

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.arrays["counts"].sum(axis=0)

    def word_topic(self) -> np.ndarray:
        return np.broadcast_to(self.arrays["counts"], self.arrays["counts"].shape)  # Read-only.

    def topic_word(self) -> np.ndarray:
        return normalised(self.arrays["counts"].T + np.float64(smoothing(self.settings)))

    @cached_property
    def topics(self) -> Topics:
        return Topics.from_counts(self.arrays["counts"], smoothing(self.settings))


class FittedCodes(Fitted):
    """A model that finds each document's code by lowering a loss, and gives no probabilities."""

    def solve(self, counts: sparse.csr_array) -> Solved:
        raise NotImplementedError

    def infer(self, counted: Counted) -> np.ndarray:
        return as_proportions(self.solve(counted.counts).codes, counted.counts)

    def perplexity(self, counted: Counted) -> float:
        return float("nan")

    def score(self, counted: Counted) -> float:
        n_tokens = max(int(counted.counts.sum()), 1)
        return -float(self.solve(counted.counts).losses.sum(dtype=float)) / n_tokens


@dataclasses.dataclass(frozen=True)
class Solved:
    table: np.ndarray  # for each document, its loss and then its code

    @property
    def losses(self) -> np.ndarray:
        return self.table[:, 0]

    @property
    def codes(self) -> np.ndarray:
        return self.table[:, 1:]


def note_repeats(fitted: Fitted) -> tuple[str, ...]:
    """A note on the topics that are copies of others, if there are any."""
    used = np.flatnonzero(fitted.sizes > 0)
    found = sorted(topic_metrics.repeated(fitted.top_columns(10, distinctive=True)[used]).items())
    if not found or fitted.vocabulary.seen.sum() < _FEWEST_WORDS:
        return ()
    pairs = ", ".join(f"{used[later]} repeats {used[first]}" for later, first in found[:5])
    more = ", ..." * (len(found) > 5)
    return (
        f"{len(found)} of {len(used)} topics share 7 of their 10 top words with another "
        f"({pairs}{more}); try fewer n_topics",
    )


def smoothing(settings: Settings) -> float:
    """β, for counts that are summed over a chain's samples."""
    return settings.beta * getattr(settings, "samples", 1)


def as_proportions(weights: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Rows that sum to 1. A model may have an answer for an empty document, but no grounds."""
    return normalised(weights * (np.diff(counts.indptr) > 0)[:, None])


def each_document(counts: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Its words' columns, and their counts."""
    for start, stop in zip(counts.indptr, counts.indptr[1:], strict=False):
        yield counts.indices[start:stop], counts.data[start:stop]
