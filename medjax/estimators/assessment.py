"""One yardstick, for our models and for the topics of any other library."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from medjax.data.documents import Vocabulary
from medjax.data.labels.classes import LabelCodec
from medjax.data.text.tokenizer import Tokenizer
from medjax.estimators.settings import Settings
from medjax.estimators.topic_model import TopicModel
from medjax.metrics import coherence, proportions, topics

_DIVERSITY_WORDS = 25
_SVM_C = 10  # Proportions are short vectors.
_log = logging.getLogger("medjax")


class GivenTopics(TopicModel):
    """Topics from elsewhere, under which documents are inferred as by LDA."""

    name: ClassVar[str] = "given_topics"


def from_topic_word(
    topic_word: Any, words: Sequence[str] | None = None, alpha: float | None = None
) -> GivenTopics:
    """A model of a topics x words matrix, whose rows are scaled to sum to 1.

    With `words` it reads token lists and texts as well as counts. α is 10/K by default.
    """
    weights = np.asarray(topic_word, np.float64)
    if weights.ndim != 2 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            "topic_word must be a topics x words matrix of finite weights, none below 0"
        )
    if not weights.any(axis=1).all() or len(weights.T) != len(
        weights.T if words is None else words
    ):
        raise ValueError("topic_word needs some weight in each row, and a column for each word")
    names = None if words is None else list(map(str, words))
    model, n_topics = GivenTopics(), len(weights)
    settings = Settings(n_topics=n_topics, alpha=alpha or 10 / n_topics, inference_steps=20)
    vocabulary = Vocabulary(
        names, weights.sum(axis=0) > 0, Tokenizer(frozenset(), turkish=False) if names else None
    )
    model.history_, model.training_hashes_, model.arrays_ = [], np.empty(0, np.uint64), {}
    phi = (weights / weights.sum(axis=1, keepdims=True)).T.astype(np.float32, order="C")
    model._set_topics(settings, vocabulary, phi)
    return model


def assess(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    train: tuple[Any, Any] | None = None,
    reference: Any = None,
    window: int | None = None,
    n_words: int = 10,
    vectors: Mapping[str, Any] | None = None,
) -> dict[str, float]:
    """Every score of a model's topics that the arguments allow.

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
    """
    model = model if isinstance(model, TopicModel) else from_topic_word(model)
    counted, reference = model.count(x), x if reference is None else reference
    shares = model.transform(counted)
    top = model._judged_columns(n_words)
    scores = model._perplexities(counted) | _coherence(model, top, reference, window)
    if vectors is not None:
        scores["wesim"] = coherence.wesim(model.top_words(n_words, distinctive=False), vectors)
    scores |= {
        "diversity": topics.diversity(model._judged_columns(_DIVERSITY_WORDS)),
        "topic_sparsity": topics.sparsity(getattr(model, "deviations_", model.topic_word_)),
        "document_sparsity": topics.sparsity(shares),
    }
    if y is not None:
        codec, signs = LabelCodec.learn(y)
        if len(signs) != len(shares):
            raise ValueError(f"x has {len(shares):,} documents but y has {len(signs):,} labels")
        if codec.form == "single":
            rows = signs.any(axis=1)
            scores |= proportions.clustering(
                shares[rows], codec.members(signs)[rows].argmax(axis=1)
            )
    if y is not None and train:
        codec, signs = LabelCodec.learn(train[1])
        rows = signs.any(axis=1)
        found = proportions.svm_scores(
            model.transform(train[0])[rows], signs[rows], shares, C=_SVM_C
        )
        scores |= {f"svm_{name}": value for name, value in codec.compare(y, found).scores().items()}
    return scores


def _coherence(model: Any, top: np.ndarray, reference: Any, window: int | None) -> dict[str, float]:
    ordered = model.sequences(reference, top)
    source = ordered or model.count(reference).counts
    documents = coherence.count(top, source)
    window = (10 if ordered else 0) if window is None else window
    windows = coherence.count(top, source, window) if window else documents
    if absent := len(np.unique(top[np.diagonal(documents.counts, axis1=1, axis2=2) == 0])):
        _log.info("%d of the top words are not in the reference", absent)
    scores = {"npmi": coherence.npmi(windows), "pmi": coherence.pmi(windows)}
    if ordered:
        scores["c_v"] = coherence.c_v(coherence.count(top, source, coherence.C_V_WINDOW))
    return scores | {"umass": coherence.umass(documents)}
