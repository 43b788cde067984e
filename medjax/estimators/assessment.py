"""One yardstick, for our models and for the topics of any other library."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from medjax.corpus import Sequences
from medjax.data.documents import Counted, Documents, Vocabulary
from medjax.data.frames import as_frame
from medjax.data.labels.classes import LabelCodec
from medjax.data.text.tokenizer import Tokenizer
from medjax.estimators.base import TopicModel
from medjax.estimators.family import Trained
from medjax.estimators.fitted import Learnt
from medjax.estimators.saving import Provenance
from medjax.estimators.settings import Settings
from medjax.estimators.topic_tables import Columns, exclusivity
from medjax.metrics import coherence, proportions, topics

_DIVERSITY_WORDS = 25
_SVM_C = 10  # Proportions are short vectors.
_log = logging.getLogger("medjax")


class GivenTopics(TopicModel):
    """Topics from elsewhere, under which documents are inferred as by LDA."""

    name = "given_topics"


def from_topic_word(
    topic_word: ArrayLike, words: Sequence[str] | None = None, alpha: float | None = None
) -> GivenTopics:
    """A model of a topics x words matrix, whose rows are scaled to sum to 1.

    With `words` it reads token lists and texts as well as counts. α is 10/K by default.
    """
    weights = np.asarray(topic_word, np.float64)
    if weights.ndim != 2 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            "topic_word must be a topics x words matrix of finite weights, none below 0"
        )
    if not weights.any(axis=1).all() or (words is not None and len(words) != weights.shape[1]):
        raise ValueError("topic_word needs some weight in each row, and a column for each word")
    names = None if words is None else list(map(str, words))
    n_topics = len(weights)
    settings = Settings(n_topics=n_topics, alpha=alpha or 10 / n_topics, inference_steps=20)
    vocabulary = Vocabulary(
        names, weights.sum(axis=0) > 0, Tokenizer(frozenset(), turkish=False) if names else None
    )
    phi = (weights / weights.sum(axis=1, keepdims=True)).T.astype(np.float32, order="C")
    arrays: dict[str, np.ndarray] = {"topic_word": phi, "topic_sizes": np.ones(n_topics)}
    return GivenTopics().become(Trained(Learnt(settings, vocabulary, arrays, {})), Provenance())


def assess(
    model: TopicModel | ArrayLike,
    x: Documents | Counted,
    y: Any = None,
    *,
    train: tuple[Any, Any] | None = None,
    reference: Any = None,
    window: int | None = None,
    n_words: int = 10,
    vectors: Mapping[str, Any] | None = None,
    by_topic: bool = False,
) -> Any:
    """Every score of a model's topics that the arguments allow, by name.

    Args:
        model: a fitted model, or a topics x words matrix.
        x: documents that it was not trained on.
        y: their labels, for purity and NMI.
        train: other documents and their labels, for a linear SVM on the proportions.
        reference: the documents in which coherence is counted; `x` by default.
        window: the tokens of a window for PMI and NPMI; 0 is a document. By default it is 10, or 0
            for counts, which have no order and so no C_v either.
        n_words: the top words of a topic that coherence looks at.
        vectors: a vector for each word, for WESim.
        by_topic: whether to give a DataFrame of each topic's own scores instead.
    """
    model = model if isinstance(model, TopicModel) else from_topic_word(model)
    reference = x if reference is None else reference
    if by_topic:
        return as_frame(topic_scores(model, reference, window, n_words, vectors))
    counted, fitted = model.count(x), model.fitted_
    shares, top = fitted.infer(counted), fitted.judged_columns(n_words)
    scores = fitted.perplexities(counted)
    for name, (score, together) in _coherences(model, top, reference, window).items():
        scores[name] = score(together)
    if vectors is not None:
        scores["wesim"] = coherence.wesim(model.top_words(n_words, distinctive=False), vectors)
    scores |= {
        "exclusivity": float(np.nanmean(exclusivity(fitted, n_words))),
        "diversity": topics.diversity(fitted.judged_columns(_DIVERSITY_WORDS)),
        "topic_sparsity": topics.sparsity(fitted.word_weights()),
        "document_sparsity": topics.sparsity(shares),
    }
    if y is not None:
        codec, signs = LabelCodec.learn(y)
        if len(signs) != len(shares):
            raise ValueError(f"x has {len(shares):,} documents but y has {len(signs):,} labels")
        if codec.form == "single":
            rows = signs.any(axis=1)
            subjects = shares[:, np.arange(shares.shape[1]) != fitted.background]
            scores |= proportions.clustering(
                subjects[rows], codec.members(signs)[rows].argmax(axis=1)
            )
    if y is not None and train:
        codec, signs = LabelCodec.learn(train[1])
        rows = signs.any(axis=1)
        found = proportions.svm_scores(
            fitted.infer(model.count(train[0]))[rows], signs[rows], shares, C=_SVM_C
        )
        scores |= {f"svm_{name}": value for name, value in codec.compare(y, found).scores().items()}
    return scores


def topic_scores(
    model: TopicModel,
    reference: Any,
    window: int | None = None,
    n_words: int = 10,
    vectors: Mapping[str, Any] | None = None,
) -> Columns:
    """Those of `assess` that are means over the topics, for each; NaN for an empty one."""
    fitted = model.fitted_
    top, in_use = fitted.top_columns(n_words, distinctive=False), fitted.sizes > 0
    columns: Columns = {"topic": np.arange(len(top)), "name": fitted.names}
    for name, counted in _coherences(model, top, reference, window).items():
        columns[name] = np.where(in_use, coherence.by_topic(*counted), np.nan)
    if vectors is not None:
        words = model.top_words(n_words, distinctive=False)
        columns["wesim"] = np.array([coherence.wesim([row], vectors) for row in words])
    return columns | {"exclusivity": exclusivity(fitted, n_words)}


def top_word_sequences(model: TopicModel, x: Documents, top: np.ndarray) -> Sequences | None:
    """Where the columns in `top` are in `x`, for `metrics.coherence`; None for counts."""
    # Most of the time goes on looking words up, and it is least among the top words alone.
    columns = {model.vocabulary_.name(column): column for column in np.unique(top).tolist()}
    return model.vocabulary_.find_in_order(x, columns)


def _coherences(
    model: TopicModel, top: np.ndarray, reference: Any, window: int | None
) -> dict[str, tuple[Callable[[coherence.Together], float], coherence.Together]]:
    """Each score, and the counts that it takes."""
    ordered = top_word_sequences(model, reference, top)
    source = ordered or model.count(reference).counts
    documents = coherence.count(top, source)
    window = (10 if ordered else 0) if window is None else window
    windows = coherence.count(top, source, window) if window else documents
    if absent := len(np.unique(top[np.diagonal(documents.counts, axis1=1, axis2=2) == 0])):
        _log.info("%d of the top words are not in the reference", absent)
    scores: dict[str, Any] = {"npmi": (coherence.npmi, windows), "pmi": (coherence.pmi, windows)}
    if ordered:
        scores["c_v"] = coherence.c_v, coherence.count(top, source, coherence.C_V_WINDOW)
    return scores | {"umass": (coherence.umass, documents)}
