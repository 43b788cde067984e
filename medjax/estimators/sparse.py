"""The sparse models: SAGE, STC and MedSTC."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from medjax.data.documents import Counted
from medjax.duals import hinge, rules
from medjax.engines.batching import map_documents, normalised
from medjax.engines.inference import Batch, Topics
from medjax.engines.variational import make_batches
from medjax.estimators.classifier import LinearClassifier
from medjax.estimators.learner import ALPHA, STEPS, Learner
from medjax.estimators.medlda import MARGIN, C
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.refit import fit_logistic
from medjax.estimators.settings import Settings, setting
from medjax.models import sage, stc
from medjax.storage.checkpoint import Checkpoint


class SAGE(Learner):
    """Topics that differ from the corpus's word frequencies in only a few words."""

    name: ClassVar[str] = "sage"

    alpha: float | None = setting(ALPHA)
    inference_steps: int | None = setting(STEPS, kind=int)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = {"n_iter": 30, "alpha": lambda s: 10 / s.n_topics, "inference_steps": 20}
        return super().defaults(data) | chosen

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        s, batches = data.settings, make_batches(data.counts)
        inputs = (batches, sage.Hyper(s.alpha, s.n_iter // 2))
        state = self._train(data, checkpoint, (sage.init, sage.step), inputs, s.n_topics)
        phi = np.asarray(sage.topics(batches.word_totals, state.deviations))
        return self._publish(data, phi * np.maximum(state.sizes, 1), deviations=state.deviations)

    @property
    def deviations_(self) -> np.ndarray:
        """η, [topics, words]: how far each word's log weight is from the corpus's. Most are 0."""
        return self.arrays_["deviations"].T

    def _top_columns(self, n: int, distinctive: bool) -> np.ndarray:
        if distinctive and n >= 1:
            return np.argsort(-self.deviations_, axis=1, kind="stable")[:, :n]
        return super()._top_columns(n, distinctive)


class STC(Learner):
    """Sparse topical coding. Its codes are not probabilities, so it has no perplexity."""

    name: ClassVar[str] = "stc"

    tie: float | None = setting("γ, which holds a word's code near its document's.")
    word_penalty: float | None = setting("ρ, on the sum of a word's code.", low=0)
    doc_penalty: float | None = setting("On the sum of a document's code.", low=0)
    doc_ridge: float | None = setting("On the sum of its squares.", low=0)
    inference_steps: int | None = setting(STEPS, kind=int)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        penalties = {"tie": 1, "word_penalty": 0.03, "doc_penalty": 0, "doc_ridge": 1}
        return super().defaults(data) | penalties | {"n_iter": 20, "inference_steps": 10}

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        inputs = (make_batches(data.counts), self._supervision(data), _hyper(data.settings))
        state = self._train(data, checkpoint, (stc.init, stc.step), inputs, data.settings.n_topics)
        sizes = np.maximum(data.counts.sum(axis=1) @ normalised(np.array(state.codes)), 1)
        weights = np.maximum(state.dictionary * sizes, 1e-20) * data.vocabulary.seen[:, None]
        self._publish(data, weights.astype(np.float32))
        return self._with_classifier(data, state.classifier)

    def codes(self, x: Any) -> np.ndarray:
        """θ, [documents, topics]. `transform` gives them scaled to sum to 1."""
        return self._codes(self.count(x).counts)[:, 1:]

    def score(self, x: Any, y: Any = None) -> float:
        """Minus the objective, for each token."""
        counts = self.count(x).counts
        return -float(self._codes(counts)[:, 0].sum(dtype=float)) / max(int(counts.sum()), 1)

    def _supervision(self, data: TrainingSet) -> stc.Supervision | None:
        return None

    def _with_classifier(self, data: TrainingSet, classifier: Any) -> Self:
        return self

    def _codes(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        """Each document's objective, and then its code."""
        s = self.settings_
        arguments = (_hyper(s), s.inference_steps - steps_short)
        return map_documents(lambda x: _code(self.topics_, x, *arguments), counts, s.n_topics + 1)

    def _proportions(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        return normalised(self._codes(counts)[:, 1:].copy())

    def _perplexity(self, counted: Counted) -> float:
        return float("nan")


class MedSTC(LinearClassifier, STC):
    """STC with a max-margin classifier on the codes. Its probabilities are not calibrated."""

    name: ClassVar[str] = "medstc"

    c: float | None = setting(C, low=0)
    margin: float | None = setting(MARGIN)
    label_start: float | None = setting("How far topics start from one class.", low=0, high=1)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        chosen = super().defaults(data)
        n_topics = max(chosen["n_topics"], min(2 * len(data.codec.classes), 2000))
        return chosen | {
            "n_topics": n_topics,
            "n_iter": 5,
            "word_penalty": 0.02,
            "c": 8,
            "margin": 50,
            "label_start": 1,
        }

    def _supervision(self, data: TrainingSet) -> stc.Supervision:
        s, rule = data.settings, rules.CrammerSinger() if data.codec.is_exclusive else hinge.Hinge()
        return stc.Supervision(data.targets, s.c, s.margin, s.label_start, rule)  # type: ignore[arg-type]

    def _with_classifier(self, data: TrainingSet, classifier: Any) -> Self:
        """Training's codes were pulled by their labels, so weights are fitted to new ones."""
        rows = data.labelled_docs
        proportions, positive = self._proportions(data.counts[rows]), data.targets[rows] > 0
        coef = fit_logistic(proportions, positive, classifier.coef, data.codec.is_exclusive)
        self._set_weights(data, coef)
        self.calibration_ = (1.0, 0.0)
        return self

    def _word_shares(self, counted: Counted) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        counts, phi = counted.counts, self.topic_word_.T
        nearly, final = self._codes(counts, steps_short=1)[:, 1:], self._proportions(counts)
        for doc in range(len(final)):
            pairs = slice(counts.indptr[doc], counts.indptr[doc + 1])
            columns, repeats = counts.indices[pairs], counts.data[pairs]
            arguments = (phi[columns][None], repeats[None], nearly[[doc]], _hyper(self.settings_))
            words = stc.word_codes(*arguments)[0] + 1e-30
            yield columns, words * (final[doc] / np.maximum(words.sum(axis=0), 1e-30))


def _hyper(settings: Settings) -> stc.Hyper:
    return stc.Hyper(*(getattr(settings, name) for name in stc.Hyper._fields))


@jax.jit
def _code(topics: Topics, batch: Batch, hyper: stc.Hyper, n_rounds: int) -> jax.Array:
    rows = topics.rows(batch.words)
    codes = stc.code(rows, batch, jnp.zeros((len(rows), rows.shape[-1])), hyper, n_rounds)
    words = stc.word_codes(rows, batch.counts, codes[batch.docs], hyper)
    return jnp.column_stack([stc.objective(rows, batch, words, codes, hyper), codes])
