"""The sparse models: SAGE, STC and MedSTC."""

from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from medjax.arrays.compiling import bounded_jit
from medjax.data.documents import Counted, Documents
from medjax.duals import hinge, rules
from medjax.engines.batching import map_documents, normalised
from medjax.engines.inference import Batch, Topics
from medjax.engines.variational import make_batches
from medjax.estimators import common_settings as common
from medjax.estimators.base import TopicModel
from medjax.estimators.family import Family, Trained, hide_labels
from medjax.estimators.fitted import Fitted, FittedCodes, Learnt, Solved, WordShares, each_document
from medjax.estimators.heads import Classes
from medjax.estimators.refit import fit_logistic
from medjax.estimators.settings import NewDefault, Settings, per_topic, setting
from medjax.estimators.supervised import CLASS_TOPICS, Classifier
from medjax.estimators.training_set import TrainingSet
from medjax.models import sage, stc
from medjax.training.loop import Program

__all__ = ["SAGE", "STC", "MedSTC"]


class FittedSAGE(Fitted):
    """Also `deviations`, [words, topics]."""

    def word_weights(self) -> np.ndarray:
        return self.arrays["deviations"].T

    def top_columns(self, n: int, distinctive: bool) -> np.ndarray:
        if distinctive and n >= 1:
            return np.argsort(-self.word_weights(), axis=1, kind="stable")[:, :n]
        return super().top_columns(n, distinctive)


def _sage_program(model: TopicModel, data: TrainingSet) -> Program:
    s, batches = data.settings, make_batches(data.counts)

    def finish(state: sage.State) -> Trained:
        phi, sizes = sage.topics(batches.word_totals, state.deviations), np.maximum(state.sizes, 1)
        return Trained(
            Learnt.of(data, topic_word=phi, topic_sizes=sizes, deviations=state.deviations)
        )

    inputs = (batches, sage.Hyper(s.alpha, s.n_iter // 2))
    return Program(sage.init, sage.step, inputs, s.n_topics, finish)


class SAGE(TopicModel):
    """Topics that differ from the corpus's word frequencies in only a few words.

    A topic is φ_k = softmax(m + η_k), where m is the log frequencies and a sparse prior holds most
    of η at 0. The first half of the run goes without that prior, which would erase topics before
    they form. Words are shown in the order of η.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.SAGE(n_topics=20).fit(texts)
        >>> float((model.deviations_ == 0).mean()) > 0.5
        True

    Reference:
        Eisenstein, Ahmed and Xing 2011.
    """

    name = "sage"
    family = Family(_sage_program, FittedSAGE)

    n_iter = NewDefault(30)
    alpha = common.ALPHA.defaults_to(per_topic(10))
    inference_steps = common.INFERENCE_STEPS.defaults_to(20)

    @property
    def deviations_(self) -> np.ndarray:
        """η, topics x words: how far each word's log weight is from the corpus's. Most are 0."""
        return self.fitted_.word_weights()


class FittedSTC(FittedCodes):
    def solve(self, counts: sparse.csr_array, n_steps: int | None = None) -> Solved:
        s, topics = self.settings, self.topics
        arguments = (_hyper(s), s.inference_steps if n_steps is None else n_steps)
        return Solved(map_documents(lambda x: _code(topics, x, *arguments), counts, s.n_topics + 1))

    def word_shares(self, counted: Counted) -> WordShares:
        phi, hyper = self.topic_word().T, _hyper(self.settings)
        nearly = self.solve(counted.counts, self.settings.inference_steps - 1).codes
        documents = zip(each_document(counted.counts), nearly, self.infer(counted), strict=True)
        for (columns, repeats), code, proportions in documents:
            words = stc.word_codes(phi[columns][None], repeats[None], code[None], hyper)[0] + 1e-30
            yield columns, words * (proportions / np.maximum(words.sum(axis=0), 1e-30))


def _hyper(s: Settings) -> stc.Hyper:
    return stc.Hyper(*(getattr(s, name) for name in stc.Hyper._fields))


@bounded_jit
def _code(topics: Topics, batch: Batch, hyper: stc.Hyper, n_rounds: int) -> jax.Array:
    rows = topics.rows(batch.words)
    codes = stc.code(rows, batch, jnp.zeros((len(rows), rows.shape[-1])), hyper, n_rounds)
    words = stc.word_codes(rows, batch.counts, codes[batch.docs], hyper)
    return jnp.column_stack([stc.objective(rows, batch, words, codes, hyper), codes])


def _stc_program(model: TopicModel, data: TrainingSet) -> Program:
    s, supervision = data.settings, None
    if model.head.has_classes:
        rule = rules.CrammerSinger() if data.codec.is_exclusive else hinge.Hinge()
        supervision = stc.Supervision(data.targets, s.c, s.margin, s.label_start, rule, s.overlap)

    def finish(state: Any) -> Trained:
        sizes = np.maximum(data.counts.sum(axis=1) @ normalised(np.array(state.codes)), 1)
        phi = np.asarray(state.dictionary) * data.vocabulary.seen[:, None]
        learnt = Learnt.of(data, topic_word=phi, topic_sizes=sizes)
        if not supervision:
            return Trained(learnt)
        # Training's codes were pulled by their labels, so weights are fitted to new ones.
        labelled = data.subset(data.labelled_docs)
        proportions = FittedSTC(learnt).infer(Counted(labelled.counts, {}))
        start = np.asarray(state.classifier.coef)
        coef = fit_logistic(proportions, labelled.targets > 0, start, data.codec.is_exclusive)
        return Trained(learnt, Classes(coef, data.codec))

    inputs = (make_batches(data.counts), supervision, _hyper(s))
    return Program(stc.init, stc.step, inputs, s.n_topics, finish)


def _blank_others(model: TopicModel, data: TrainingSet, rows: np.ndarray) -> TrainingSet:
    """The other rows stay in place as counts of 0, which keeps the batches' shapes."""
    kept, counts = np.isin(np.arange(len(data.hashes)), rows), data.counts.copy()
    counts.data *= np.repeat(kept, np.diff(counts.indptr))
    return hide_labels(model, data, rows).replace(counts=counts)


_CODING = Family(
    _stc_program,
    FittedSTC,
    {
        "tie": common.TIE.defaults_to(1),
        "word_penalty": common.WORD_PENALTY.defaults_to(0.03),
        "doc_penalty": setting(
            "The strength of the L1 penalty on each document's code.", low=0
        ).defaults_to(0),
        "doc_ridge": setting(
            "The strength of the L2 penalty on each document's code.", low=0
        ).defaults_to(1),
        "inference_steps": common.INFERENCE_STEPS.defaults_to(10),
    },
    fold=_blank_others,
)


def _codes(model: TopicModel, x: Documents | Counted) -> np.ndarray:
    """θ, documents x topics. `transform` gives them scaled to sum to 1."""
    return cast(FittedSTC, model.fitted_.original).solve(model.count(x).counts).codes


class STC(TopicModel):
    """Sparse topical coding, which describes each word and document by a few topics.

    A word's count is Poisson about s · φ_w, where its code s ≥ 0 is kept sparse and near the
    document's code θ. Codes are not probabilities, so there is no perplexity.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.STC(n_topics=20).fit(texts)
        >>> model.codes(texts[:3]).shape
        (3, 20)

    Reference:
        Zhu and Xing 2011.
    """

    name = "stc"
    family = _CODING
    codes = _codes

    n_iter = NewDefault(20)


class MedSTC(Classifier):
    """Sparse topical coding with a max-margin classifier on the documents' codes.

    The hinge loss joins STC's objective. Each topic is also drawn toward the mean of its documents,
    so that classes can go on sharing words; `overlap=0` is the published model.

    Example:
        >>> texts, labels = medjax.demo_corpus()
        >>> model = medjax.MedSTC(n_topics=20).fit(texts, labels)
        >>> model.predict(texts[:3]).shape
        (3,)

    Reference:
        Zhu and Xing 2011.
    """

    name = "medstc"
    family = _CODING
    codes = _codes

    n_topics = NewDefault(CLASS_TOPICS)
    n_iter = NewDefault(10)
    c = common.C.defaults_to(8, low=0)
    margin = common.MARGIN.defaults_to(50)
    label_start = common.LABEL_START.defaults_to(1)
    overlap = setting(
        "The share of each topic that is the mean of the documents that it leads.", low=0, high=1
    ).defaults_to(0.7)
    word_penalty = NewDefault(0.02)
