"""What any estimator with word-topic counts can do: read text, show its topics, and be saved."""

import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import jax
import numpy as np
from scipy import sparse

from medjax.data.dataset import Layout
from medjax.data.documents import Counted, Vocabulary, row_hashes
from medjax.data.text.tokenizer import EDITION, Tokenizer
from medjax.engines.batching import infer_proportions
from medjax.engines.inference import Topics
from medjax.estimators.protocol import Estimator
from medjax.estimators.settings import Settings, Spec, check, plain, setting, specs
from medjax.metrics import coherence
from medjax.metrics import topics as topic_metrics
from medjax.paths import PathLike, as_path
from medjax.storage import archive, parts

SEEDS = 2**32
_OWN = "own."  # Opens the name of an array that is particular to a model.
_log = logging.getLogger("medjax")
_ALARMING_UNSEEN_SHARE = 0.5


class TopicModel(Estimator):
    """Attributes that are not flags:

    stop_words: the words to drop from raw text, in place of the built-in lists.
    extra_stop_words: words to drop as well as those.
    tokenizer: your own function from a text to its words.
    random_state: the seed. None draws one, and `settings_` records it.
    verbose: whether to show a progress bar on stderr.
    """

    stop_words: Collection[str] | None = None
    extra_stop_words: Collection[str] | None = None
    tokenizer: Callable[[str], Iterable[str]] | None = None
    token_pattern: str | None = setting(
        "A regular expression for a word.", kind=str, recorded=False
    )
    phrases: bool | None = setting("Also count phrases of two words.", kind=bool, recorded=False)
    characters: bool | None = setting(
        "Also count the characters of scripts without spaces.", kind=bool, recorded=False
    )
    min_df: int | None = setting("The fewest documents for a word.", kind=int, recorded=False)
    max_df: float | None = setting(
        "The largest share of them for a word.", low=0, high=1, recorded=False
    )
    max_words: int | None = setting(
        "Keep only this many words, those in most documents.", kind=int, recorded=False
    )
    random_state: int | None = 0
    verbose: bool = False

    _settings_type: ClassVar[type[Settings]] = Settings

    if TYPE_CHECKING:  # Set by `fit`; as real annotations they would become settings.

        @cached_property
        def settings_(self) -> Settings: ...
        @cached_property
        def vocabulary_(self) -> Vocabulary: ...
        @cached_property
        def history_(self) -> list[dict[str, float]]: ...
        @cached_property
        def training_hashes_(self) -> np.ndarray: ...
        @cached_property
        def layout_(self) -> Layout | None: ...
        @cached_property
        def arrays_(self) -> parts.Arrays: ...

    def check_settings(self) -> None:
        """Refuse a bad setting by name, before any work is done."""
        seed = Spec("", int, 0, SEEDS - 1, (), False)
        for name, spec in (specs(self) | {"random_state": seed}).items():
            if getattr(self, name) is not None or name == "preset":
                check(name, getattr(self, name), spec)
        for name in ("stop_words", "extra_stop_words"):
            words = getattr(self, name)
            is_list = isinstance(words, Collection) and not isinstance(words, str)
            if words is not None and not (is_list and all(isinstance(x, str) for x in words)):
                raise ValueError(f"{name} must be a list of words, or None")
        if not (self.tokenizer is None or callable(self.tokenizer)):
            raise ValueError("tokenizer must be a function from a text to its words")
        if self.characters and (self.tokenizer or self.token_pattern):
            raise ValueError("characters goes with neither tokenizer nor token_pattern")
        try:
            re.compile(self.token_pattern or "")
        except re.error as error:
            raise ValueError(f"token_pattern is not a regular expression: {error}") from None

    @property
    def topic_word_(self) -> np.ndarray:
        """φ, [topics, words]; each row sums to 1."""
        weights = self.word_topic_counts_.T + np.float64(self.settings_.smoothing)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    @property
    def word_topic_counts_(self) -> np.ndarray:
        """C_kw, [words, topics], read-only: summed over any samples, or else expected counts."""
        return np.asarray(self.topics_.weights)

    @property
    def n_features_in_(self) -> int:
        """V, the width of a count matrix for this model."""
        return len(self.vocabulary_.seen)

    def top_words(self, n: int = 10, distinctive: bool = True) -> list[list[str]]:
        """Each topic's `n` most distinctive words; column numbers if trained on a count matrix.

        If not `distinctive`, they are its most probable. A topic lists only words that it holds, so
        one that training left empty lists none.
        """
        counts = self._whole_word_counts()
        return [
            [self.vocabulary_.name(column) for column in columns if counts[column, topic]]
            for topic, columns in enumerate(self._top_columns(n, distinctive).tolist())
        ]

    def count(self, x: Any) -> Counted:
        """Split and count documents as the model does. Any method takes the result for `x`."""
        if isinstance(x, Counted):
            return x
        counted = self.vocabulary_.count(x)
        if counted.unseen:
            message = f"{counted.unseen_share:.1%} of the tokens are ignored, as unknown words"
            if counted.unseen_share > _ALARMING_UNSEEN_SHARE:
                warnings.warn(message, stacklevel=3)
            else:
                _log.info(message)
        warn_of_empty(counted.counts, "they get equal shares of every topic")
        return counted

    def sequences(self, x: Any, top: np.ndarray) -> coherence.Sequences | None:
        """Where the columns in `top` are in `x`, for `metrics.coherence`; None for counts."""
        if (documents := self.vocabulary_.token_lists(x)) is None:
            return None
        columns = {self.vocabulary_.name(column): column for column in np.unique(top).tolist()}
        return coherence.Sequences.of(documents, columns)

    def trained_on(self, x: Any) -> np.ndarray:
        """Whether each document has exactly the known words of one that was in training."""
        hashes = row_hashes(self.count(x).counts)
        return np.isin(hashes, self.training_hashes_) & (hashes != 0)

    def to_pyldavis(self, x: Any) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, for these documents.

        Topics keep their numbers, but for topic 0: pyLDAvis's page works only from 1, so that one
        comes last, as number K, and the page says so.
        """
        counted = self.count(x)
        proportions = self.transform(counted).astype(np.float64) + 1e-12  # It divides by them.
        proportions /= proportions.sum(axis=1, keepdims=True)
        return {
            "topic_term_dists": np.roll(self.topic_word_, -1, axis=0),
            "doc_topic_dists": np.roll(proportions, -1, axis=1),
            "doc_lengths": counted.known_words,
            "vocab": [self.vocabulary_.name(i) for i in range(self.n_features_in_)],
            "term_frequency": counted.counts.sum(axis=0),
            "mds": topic_metrics.plane,  # Its own layouts fail on new NumPy and scikit-learn.
            "sort_topics": False,
            "start_index": 1,
            "plot_opts": {"xlab": "", "ylab": f"Circle {proportions.shape[1]} is topic 0"},
        }

    def transform(self, x: Any) -> np.ndarray:
        """Each document's topic proportions E[z̄], inferred without its label."""
        return self._proportions(self.count(x).counts)

    def fit_transform(self, x: Any, y: Any = None) -> np.ndarray:
        """`fit`, then `transform`. The proportions of training itself have seen any labels."""
        x = x if not isinstance(x, Iterator) else list(x)
        return self.fit(x, y).transform(x)

    def evaluate(self, x: Any, y: Any = None) -> dict[str, float]:
        """The topics' scores on `x`."""
        counted, top = self.count(x), self._judged_columns(10)
        return self._perplexities(counted) | {
            "npmi": coherence.npmi(coherence.count(top, counted.counts)),
            "diversity": topic_metrics.diversity(top),
            "unseen_share": counted.unseen_share,
            "trained_on_share": float(self.trained_on(counted).mean()),
        }

    def score(self, x: Any, y: Any = None) -> float:
        """The mean log probability of a held-out token, which is -log perplexity."""
        return -float(np.log(self._perplexity(self.count(x))))

    def save(self, path: PathLike) -> None:
        """Write the model into the folder `path`, replacing one that is there."""
        archive.write(as_path(path) / archive.MODEL, *self._pack())

    @classmethod
    def restore(
        cls, header: dict[str, Any], arrays: parts.Arrays, tokenizer: Callable | None
    ) -> Self:
        """Rebuild a model from what `save` wrote; `medjax.load` calls this."""
        model = cls(**header["params"], tokenizer=tokenizer)
        word_topic = parts.unpack_counts(arrays)
        vocabulary = parts.unpack_vocabulary(header["vocabulary"], word_topic, tokenizer)
        model.history_, model.training_hashes_ = header["history"], arrays["training_hashes"]
        model.arrays_ = {k.removeprefix(_OWN): x for k, x in arrays.items() if k.startswith(_OWN)}
        model._set_topics(cls._settings_type(**header["settings"]), vocabulary, word_topic)
        model.layout_ = header["layout"] and Layout(**header["layout"])
        model._unpack(header, arrays)
        return model

    def _plain_params(self) -> dict[str, Any]:
        """Those that a file holds, which leaves out code, outside data and what is unset."""
        outside = {"tokenizer"} | {k for k, spec in specs(self).items() if spec.kind is object}
        unset = {k for k in specs(self) if getattr(self, k) is None is getattr(type(self), k)}
        return {k: plain(x) for k, x in self.get_params().items() if k not in outside | unset}

    def _pack(self) -> tuple[dict[str, Any], parts.Arrays]:
        header = {
            "model": self.name,
            "params": self._plain_params(),
            "settings": self.settings_._asdict(),
            "history": self.history_,
            "layout": self.layout_ and self.layout_._asdict(),
            "vocabulary": parts.pack_vocabulary(self.vocabulary_),
        }
        arrays = {f"{_OWN}{name}": array for name, array in self.arrays_.items()}
        arrays["training_hashes"] = self.training_hashes_
        return header, arrays | parts.pack_counts(self.word_topic_counts_)

    def _unpack(self, header: dict[str, Any], arrays: parts.Arrays) -> None:
        """Restore what a subclass added in `_pack`."""

    def _tokenizer(self, characters: bool, edition: int = EDITION) -> Tokenizer:
        function = self.tokenizer
        dropped = None if self.stop_words is None else frozenset(self.stop_words)
        if function and dropped is None:  # Our lists are not for its words.
            dropped = frozenset()
        elif dropped and not function:
            warnings.warn(
                "stop_words replaces the built-in lists; to add to them, use extra_stop_words",
                stacklevel=2,
            )
        return Tokenizer(
            dropped,
            self.token_pattern,
            function,
            bool(self.phrases),
            bool(characters) and not (function or self.token_pattern),
            edition,
            extra_stop_words=frozenset(plain(self.extra_stop_words) or ()),
        )

    def _set_topics(
        self, settings: Settings, vocabulary: Vocabulary, word_topic: np.ndarray | jax.Array
    ) -> None:
        self.topics_ = Topics.from_counts(word_topic, settings.smoothing)
        self.vocabulary_ = vocabulary
        self.layout_ = None  # `medjax train` sets it, to read later files as it read this one.
        self.settings_ = settings
        self._rankings: dict[tuple[int, bool], np.ndarray] = {}

    def _proportions(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        alpha, n_steps = self.settings_.alpha, self.settings_.inference_steps - steps_short
        return infer_proportions(self.topics_, self.settings_.damped(counts), alpha, n_steps)

    def _perplexity(self, counted: Counted) -> float:
        return topic_metrics.perplexity(self.topics_, counted.counts, self._mixtures)

    def _perplexities(self, counted: Counted) -> dict[str, float]:
        return {"perplexity": self._perplexity(counted)}

    def _mixtures(self, counts: sparse.csr_array) -> np.ndarray:
        """θ, with which the rest of a document is predicted."""
        return topic_metrics.dirichlet_mixtures(self.topics_, self.settings_.alpha, counts)

    def _whole_word_counts(self) -> np.ndarray:
        """Characters help to predict, but words are what can be read."""
        counts = self.word_topic_counts_
        if self.vocabulary_.pieces.size:
            counts = counts.copy()
            counts[self.vocabulary_.pieces] = 0
        return counts

    def _judged_columns(self, n: int) -> np.ndarray:
        """The most probable words, for coherence. An empty topic has none to judge."""
        return self._top_columns(n, distinctive=False)[self.word_topic_counts_.any(axis=0)]

    def _top_columns(self, n: int, distinctive: bool) -> np.ndarray:
        if n < 1:
            raise ValueError(f"the number of words must be at least 1; got {n}")
        if (n, distinctive) not in self._rankings:
            ranking = topic_metrics.rank_words(self._whole_word_counts(), n, distinctive)
            self._rankings[n, distinctive] = ranking
        return self._rankings[n, distinctive]


def warn_of_empty(counts: sparse.csr_array, consequence: str) -> None:
    if n_empty := np.count_nonzero(np.diff(counts.indptr) == 0):
        warnings.warn(
            f"{n_empty:,} of {counts.shape[0]:,} documents have no usable words; {consequence}",
            stacklevel=4,
        )
