"""What the neural families share: minibatches, early stopping, and topics from a network.

Their cores are imported when first used, since Equinox and optax are slow to import.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.tree_util import Partial
from numpy.typing import ArrayLike
from scipy import sparse

from medjax.arrays.indexing import ceil_div
from medjax.data.documents import Counted, Vocabulary
from medjax.data.splitting import hold_out
from medjax.engines.batching import map_documents
from medjax.engines.minibatches import Minibatch, make_documents
from medjax.estimators.base import TopicModel
from medjax.estimators.common_settings import BATCH_SIZE, SIZES, topics_up_to
from medjax.estimators.family import Trained
from medjax.estimators.fitted import Learnt
from medjax.estimators.settings import Derived, NewDefault, python_only, setting
from medjax.estimators.training_set import TrainingSet
from medjax.training import memory
from medjax.training.loop import Program
lazy from medjax.engines import descent

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 20, 2000
_RARE_SHARE = 5e-4  # of the documents
_LEANING = 3  # the standard deviation of what is added to the words' log frequencies

SETTINGS = {
    "n_topics": NewDefault(topics_up_to(50)),  # More tend to repeat one another.
    "n_iter": SIZES["n_iter"].defaults_to(
        200, description="The most epochs. The model is that of the least held-out loss."
    ),
    "batch_size": BATCH_SIZE.defaults_to(
        Derived(
            "D/32, from 16 to 200",
            lambda data: int(np.clip(np.count_nonzero(data.hashes) // 32, 16, 200)),
        )
    ),
    "learning_rate": setting(
        "The first step size. It falls by 30% after each epoch without progress.", high=1
    ).defaults_to(0.01),
    "momentum": setting("Adam's β₁.", low=0, high=0.999).defaults_to(0.9),
    "optimiser": python_only(
        "A function from the step size to an optax optimiser, such as `optax.adamw`, in place of "
        "Adam. It is never saved."
    ),
    "held_out_share": setting(
        "The share of the documents that judge each epoch, and are not trained on.", low=0, high=0.5
    ).defaults_to(0.05),
    "patience": setting("Stop after this many epochs without progress.", kind=int).defaults_to(5),
}


def program(
    model: TopicModel,
    data: TrainingSet,
    config: descent.Model,
    constants: Any,
    finish: Callable[[descent.Network], Trained],
    warm_up: float = 0,
    features: np.ndarray | None = None,
) -> Program:
    """Train a network by `engines.descent`. It knows only the words that training saw.

    Args:
        model: may name an `optimiser`.
        data: the documents and settings.
        config: builds the network, and gives its loss.
        constants: goes to those two methods.
        finish: is given the best network.
        warm_up: the first epochs, in which the loss changes and so is no guide.
        features: a row for each document, which comes with it in a minibatch.
    """
    s, counts = data.settings, seen_columns(data.counts, data.vocabulary)
    features = np.zeros((len(data.hashes), 0), np.float32) if features is None else features
    parts = (make_documents(counts[rows], features[rows], s.batch_size) for rows in split(data))
    optimiser = model.optimiser and Partial(model.optimiser)
    schedule = descent.Schedule(s.learning_rate, s.momentum, float(warm_up), optimiser)
    return Program(
        descent.init,
        descent.step,
        (descent.Data(*parts), schedule, constants),
        config,
        lambda state: finish(jax.device_get(state.best)),
        is_done=lambda history: bool(history) and history[-1]["stale_epochs"] >= s.patience,
    )


def identity(model: TopicModel, data: TrainingSet) -> dict[str, Any]:
    return {"optimiser": model.optimiser and getattr(model.optimiser, "__name__", "your own")}


def estimate_memory(data: TrainingSet, width: int) -> float:
    """For a network with `width` weights for each word."""
    n_words = int(data.vocabulary.seen.sum())
    return memory.estimate_network(data.counts, n_words, width, data.settings.batch_size)


def learnt_topics(model: TopicModel, data: TrainingSet, phi: ArrayLike, **arrays: Any) -> Learnt:
    """From φ, [seen words, topics]. A topic's size is its share of some documents' tokens."""
    topic_word = np.zeros((len(data.vocabulary.seen), data.settings.n_topics), np.float32)
    topic_word[data.vocabulary.seen] = phi
    learnt = Learnt.of(data, topic_word=topic_word, **arrays)
    counts = data.counts[:: ceil_div(len(data.hashes), _MOST_HELD_OUT)]
    lengths = counts.sum(axis=1) + 1e-3
    proportions = model.family.fitted.of(model, learnt).infer(Counted(counts, {}))
    shares = (lengths[:, None] * proportions).sum(axis=0) / lengths.sum()
    learnt.arrays["topic_sizes"] = np.maximum(shares * data.n_tokens, 1) * topic_word.any(axis=0)
    return learnt


def map_minibatches(
    function: Callable[[Minibatch], jax.Array],
    counts: sparse.csr_array,
    vocabulary: Vocabulary,
    width: int,
    features: np.ndarray | None = None,
) -> np.ndarray:
    """[documents, width], from a compiled `function` that gives a row for each of a minibatch's."""
    features = np.zeros((counts.shape[0], 0), np.float32) if features is None else features
    counts = seen_columns(counts, vocabulary)
    return map_documents(lambda *x: function(Minibatch(*x)), counts, width, features)


def seen_columns(counts: sparse.csr_array, vocabulary: Vocabulary) -> sparse.csr_array:
    return counts if vocabulary.seen.all() else counts[:, np.flatnonzero(vocabulary.seen)]


def leaning(table: np.ndarray, data: TrainingSet) -> np.ndarray:
    """A φ for [seen words, topics] log weights: the words of a document that leans hard on one."""
    n_docs = np.bincount(data.counts.indices)[np.flatnonzero(data.vocabulary.seen), None]
    table = table - table.mean(axis=1, keepdims=True, dtype=float)
    trust = n_docs / (n_docs + _RARE_SHARE * len(data.hashes))  # A rare word's weight is chance.
    logits = table * (_LEANING / (table.std() + 1e-12)) * trust + np.log(n_docs)
    odds = np.exp(logits - logits.max(axis=0))
    return odds / odds.sum(axis=0)


def split(data: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and rows to judge by. If too few can be spared, they are the same.

    Each word and each class keeps a document to train on.
    """
    rows = np.flatnonzero(data.hashes)
    kept = [data.counts[rows], *([data.codec.members(data.targets)[rows]] if data.codec else [])]
    wanted = min(int(data.settings.held_out_share * len(rows)), _MOST_HELD_OUT)
    held_out, reserved, ranks = hold_out(data.hashes[rows], data.settings.seed, wanted, kept)
    if min(wanted, int((~reserved).sum())) < _FEWEST_HELD_OUT:
        return rows, rows[np.argsort(ranks)[:_MOST_HELD_OUT]]
    return rows[~held_out], rows[held_out]
