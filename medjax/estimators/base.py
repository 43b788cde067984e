"""The base of every model: what it declares, and all that follows from that."""

import dataclasses
import functools
import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.metaestimators import available_if
lazy import pandas as pd

from medjax.arrays.digests import row_hashes
from medjax.data import covariates as coding
from medjax.data.dataset import Layout
from medjax.data.documents import Counted, Documents, Vocabulary
from medjax.data.frames import as_frame
from medjax.estimators import (
    declaration,
    editing,
    explanation,
    preparation,
    pyldavis,
    saving,
    topic_tables,
)
from medjax.estimators.declaration import LabelledProperty
from medjax.estimators.explanation import Explanation
from medjax.estimators.family import Family, Trained
from medjax.estimators.fitted import Fitted
from medjax.estimators.heads import Head
from medjax.estimators.inputs import Input
from medjax.estimators.settings import UNSET, Derived, Setting, Settings
from medjax.estimators.training_set import TrainingSet
from medjax.metrics import coherence
from medjax.metrics import topics as topic_metrics
from medjax.metrics.classification import Comparison
from medjax.metrics.regression import Errors
from medjax.paths import PathLike
from medjax.storage.checkpoint import Checkpoint
from medjax.training import loop

_ALARMING_SHARE = 0.5  # of unknown tokens, or of test documents that were trained on
_log = logging.getLogger("medjax")
_if_labelled = available_if(lambda model: model.head.has_labels)


class TopicModel(TransformerMixin, BaseEstimator):
    """The base of every model. A subclass is a declaration of these, and of its own settings.

    Attributes:
        name: for `--model` and in files. A class that sets one joins `estimators.MODELS`.
        family: how it is trained, and what that leaves.
        head: what it predicts: nothing, `Classes` or `Values`.
        inputs: what it reads besides counts: `Covariates`, `WordVectors`, `TokenSequences` or
            `Sentences`.
    """

    name: ClassVar[str]
    family: ClassVar[Family] = Family(None)
    head: ClassVar[type[Head]] = Head
    inputs: ClassVar[tuple[type[Input], ...]] = ()
    settings_type: ClassVar[type[Settings]] = Settings
    declared_settings: ClassVar[dict[str, Setting]]  # gathered from the class and its parts
    story: ClassVar[str]  # its docstring as written

    fitted_: Fitted
    head_: Head
    provenance_: saving.Provenance

    # scikit-learn takes any argument but X and y for metadata.
    __metadata_request__fit = {"x": UNUSED, "checkpoint": UNUSED, "start": UNUSED}
    __metadata_request__transform = __metadata_request__score = {"x": UNUSED}

    if TYPE_CHECKING:

        def __init__(self, **settings: Any) -> None: ...

    def __init_subclass__(cls, **options: Any) -> None:
        declaration.declare(cls)
        super().__init_subclass__(**options)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """A value for each setting that is left at None, or a function of the other settings.

        `prepare` calls this with the counted corpus. Override it to change some.
        """
        preset, found = data.params.get("preset", "auto"), {}
        for name, setting in self.declared_settings.items():
            if setting.recorded and (default := setting.under(preset)) is not UNSET:
                found[name] = default.of_data(data) if isinstance(default, Derived) else default
        return found

    def fit(
        self,
        x: Documents,
        y: Any = None,
        checkpoint: Checkpoint | None = None,
        covariates: Any = None,
        start: TopicModel | None = None,
    ) -> Self:
        """Learn the vocabulary and the model, replacing any earlier fit.

        Args:
            x: texts, token lists or a documents x words count matrix.
            y: a label for each document, with None for unknown. A model without labels ignores it.
            checkpoint: where to keep the progress, and to resume from.
            covariates: a column, or a table or mapping of columns, of categories or numbers.
            start: an earlier model of this class, whose topics keep their numbers and names.
        """
        return self.fit_prepared(self.prepare(x, y, checkpoint, covariates, start), checkpoint)

    def prepare(
        self,
        x: Documents,
        y: Any = None,
        checkpoint: Checkpoint | None = None,
        covariates: Any = None,
        start: TopicModel | None = None,
    ) -> TrainingSet:
        """The first half of `fit`: check and count the data, and resolve the settings.

        Those left at None are the `checkpoint`'s, if there is one, whatever today's defaults are.
        """
        return preparation.prepare(self, x, y, checkpoint, covariates, start)

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        """The second half of `fit`: train on what `prepare` returned."""
        if self.family.program is None:
            raise TypeError(f"{type(self).__name__} has no family that can train it")
        identity = preparation.identity(self, data) if checkpoint else {}
        if checkpoint and checkpoint.saved_run(**identity):
            data = data.replace(saved_order=checkpoint.order())
        s, program = data.settings, self.family.program(self, data)
        options = (self.verbose, checkpoint, identity, data.group)
        trained, history = loop.train(program, s.seed, s.n_iter, *options)
        if data.start:
            fitted = self.family.fitted.of(self, trained.learnt)
            trained = data.start.numbered(trained, fitted, self.family.starts_warm(self, data))
        return self.become(trained, saving.Provenance.of(data, history))

    def become(self, trained: Trained, provenance: saving.Provenance) -> Self:
        """Be the fitted model of what a program, or a file, has left."""
        self.fitted_ = editing.fitted_of(self, trained.learnt)
        no_labels = Head(np.empty((0, self.settings_.n_topics)))
        self.head_, self.provenance_ = trained.head or no_labels, provenance
        return self

    def rename(self, names: Mapping[int, str | None]) -> Self:
        """A new model, with these names for these topics. None restores an automatic name."""
        return self.edit(names=names)

    def merge(self, topics: Iterable[int]) -> Self:
        """A new model, in which these topics are one, at the lowest of their numbers.

        Later topics move down. A classifier gives it the mean of their weights, by their sizes.
        """
        return self.edit(merge=[topics])

    def drop(self, topics: Iterable[int]) -> Self:
        """A new model without these topics. The others' shares sum to 1; later ones move down."""
        return self.edit(drop=topics)

    def edit(
        self,
        names: Mapping[int, str | None] = frozendict(),
        merge: Iterable[Iterable[int]] = (),
        drop: Iterable[int] = (),
    ) -> Self:
        """`rename`, `merge` each group and `drop` at once, all by this model's numbers."""
        trained = editing.edit(self.fitted_, self.head_, names, merge, drop)
        provenance = dataclasses.replace(self.provenance_)
        if trained.head is not self.head_:  # The score was of other predictions.
            provenance.held_out = None
        return self.copy_with().become(trained, provenance)

    def copy_with(self, **changes: Any) -> Self:
        """A model that is not fitted, with the same settings but for these."""
        return type(self)(**self.get_params(deep=False) | changes)

    def save(self, path: PathLike) -> None:
        """Write the model into the folder `path`, replacing one that is there."""
        params = preparation.plain_params(self)
        if isinstance(self.random_state, np.random.RandomState):
            params["random_state"] = self.settings_.seed
        saving.save(
            path, self.name, params, Trained(self.fitted_.learnt, self.head_), self.provenance_
        )

    @property
    def settings_(self) -> Settings:
        """Every setting, as resolved, and the `seed`."""
        return self.fitted_.settings

    @property
    def vocabulary_(self) -> Vocabulary:
        """The `words` that name the columns, and the tokeniser."""
        return self.fitted_.vocabulary

    @property
    def topic_word_(self) -> np.ndarray:
        """φ, topics x words; each row sums to 1."""
        return self.fitted_.topic_word()

    @property
    def topic_names_(self) -> list[str]:
        """Those given by `rename`, and otherwise a few of each topic's words."""
        return list(self.fitted_.names)

    @property
    def word_topic_counts_(self) -> np.ndarray:
        """Words x topics: the training tokens, summed over any samples, or those expected."""
        return self.fitted_.word_topic()

    @property
    def history_(self) -> loop.History:
        """What each iteration reported."""
        return self.provenance_.history

    @property
    def layout_(self) -> Layout | None:
        """The columns that `medjax train` read, by which it reads later files."""
        return self.provenance_.layout

    @property
    def n_features_in_(self) -> int:
        """V, the width of a count matrix for this model."""
        return len(self.vocabulary_.seen)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The words of those columns, unless it was trained on a matrix without names."""
        if self.vocabulary_.words is None:
            raise AttributeError
        return np.array(self.vocabulary_.words, object)

    @LabelledProperty
    def coef_(self) -> np.ndarray:
        """Tasks x topics: each topic's weight in each score. Two classes are one task."""
        return self.head_.coef

    @LabelledProperty
    def class_weights_(self) -> np.ndarray:
        """`coef_` with a row for each class, or for a number one for lower and one for higher."""
        return self.head_.class_weights

    @LabelledProperty
    def held_out_(self) -> dict[str, Any] | None:
        """The held-out score and its baselines, if `medjax train` gave one."""
        return self.provenance_.held_out

    @LabelledProperty
    def tuning_(self) -> list[dict[str, Any]] | None:
        """What `tune` tried, if it was set."""
        return self.provenance_.tuning

    def top_words(
        self, n: int = 10, distinctive: bool = True, weights: bool = False
    ) -> list[list[Any]]:
        """Each topic's `n` most distinctive words; column numbers if trained on a count matrix.

        If not `distinctive`, they are its most probable. With `weights`, each is paired with its
        probability in the topic. A topic lists only words that it holds, so an empty one has none.
        """
        words = self.fitted_.top_words(n, distinctive)
        if not weights:
            return words
        phi = np.take_along_axis(self.topic_word_, self.fitted_.top_columns(n, distinctive), 1)
        return [list(zip(*pair, strict=False)) for pair in zip(words, phi.tolist(), strict=True)]

    def topic_table(self, x: Documents | Counted | None = None) -> pd.DataFrame:
        """A row for each topic: its `name`, mean `share` of `x`, `words`, and `nearest` topic.

        Its 10 most probable words give its `coherence`, their NPMI in `x`, and its `exclusivity`,
        their mean part of what all the topics give them. Without `x`, shares are of the training
        tokens, and there is no coherence.
        """
        counted = None if x is None else self.count(x)
        return as_frame(topic_tables.topic_table(self.fitted_, counted))

    def typical_documents(self, x: Documents | Counted, n: int = 5) -> pd.DataFrame:
        """Up to `n` documents for each `topic`: the `row` in `x`, from 0, and the topic's `share`.

        In each, the topic is the largest but for any background, and shows some of its top words.
        No two of a topic's are copies, or nearly so.
        """
        return as_frame(topic_tables.typical_documents(self.fitted_, self.count(x), n))

    def count(self, x: Documents | Counted) -> Counted:
        """Split and count documents as the model does. Any method takes the result for `x`."""
        if isinstance(x, Counted):
            return x
        x = preparation.rereadable(x)
        counted = self.vocabulary_.count(x, preparation.needs_order(self))
        for kind in self.inputs:
            counted = kind.add_to(counted, x, self.vocabulary_)
        if counted.unseen:
            message = f"{counted.unseen_share:.1%} of the tokens are ignored, as unknown words"
            _tell(message, counted.unseen_share > _ALARMING_SHARE)
        preparation.warn_of_empty(counted.counts, "they get equal shares of every topic")
        return counted

    def trained_on(self, x: Documents | Counted) -> np.ndarray:
        """Whether each document has exactly the known words of one that was in training."""
        hashes = row_hashes(self.count(x).counts)
        return np.isin(hashes, self.provenance_.hashes) & (hashes != 0)

    def transform(self, x: Documents | Counted, covariates: Any = None) -> np.ndarray:
        """Documents x topics proportions, inferred without any label. Each row sums to 1.

        `covariates` are for a model whose inference reads them; it takes those left out as average.
        """
        counted = self.count(x)
        if covariates is not None:
            if not self.fitted_.reads_covariates:
                raise ValueError(f"{self.name} infers a document from its words; drop covariates")
            n_docs = counted.counts.shape[0]
            features = [coding.Feature(*each) for each in self.fitted_.inputs.get("covariates", ())]
            values = coding.encode(features, coding.as_columns(covariates, n_docs), n_docs)
            counted = counted._replace(covariates=values)
        return self.fitted_.infer(counted)

    def fit_transform(self, x: Documents, y: Any = None, **options: Any) -> np.ndarray:
        """`fit`, which takes the `options`, and then `transform` of the same documents."""
        x = preparation.rereadable(x)
        return self.fit(x, y, **options).transform(x)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns: topic_0, topic_1 and so on."""
        return np.array([f"topic_{k}" for k in range(self.settings_.n_topics)], object)

    @_if_labelled
    def task_scores(self, x: Documents | Counted) -> np.ndarray:
        """Documents x tasks: `transform(x) @ coef_.T`, plus any word terms."""
        counted = self.count(x)
        return self.head_.scores(self.fitted_.infer(counted), counted.counts)

    @_if_labelled
    def compare(self, x: Documents | Counted, y: Any) -> Comparison | Errors:
        """The true labels `y` against the predicted, from which every score of them comes."""
        counted = self.count(x)
        comparison = self.head_.compare(y, self.task_scores(counted), counted)
        if (seen := self.trained_on(counted)[comparison.rows]).any():
            message = f"{seen.sum():,} of these {len(seen):,} documents were in the training data"
            flatters = seen.mean() > _ALARMING_SHARE
            _tell(message + ", so the score flatters the model" * bool(flatters), flatters)
        return comparison

    def score(self, x: Documents | Counted, y: Any = None) -> float:
        """With labels: accuracy, micro-F1 if there are several, or R².

        Without: minus the log of the perplexity or, for a model that has none, minus its loss.
        """
        if self.head.has_labels:
            return next(iter(self.compare(x, y).scores().values()))
        return self.fitted_.score(self.count(x))

    def evaluate(self, x: Documents | Counted, y: Any = None) -> dict[str, float]:
        """The predictions' scores, if there are labels, and the topics' scores on `x`."""
        counted, top = self.count(x), self.fitted_.judged_columns(10)
        scores = self.compare(counted, y).scores() if self.head.has_labels and y is not None else {}
        scores |= self.fitted_.perplexities(counted)
        return scores | {
            "npmi": coherence.npmi(coherence.count(top, counted.counts)),
            "diversity": topic_metrics.diversity(top),
            "unseen_share": counted.unseen_share,
            "trained_on_share": float(self.trained_on(counted).mean()),
        }

    @_if_labelled
    def explain(self, text: Any, label: Any = None) -> Explanation:
        """Split one document's score for `label`, by default its best, by topic and by word."""
        if sparse.issparse(text):
            counted = self.count(text.reshape(1, -1))
        else:
            counted = self.count(
                np.reshape(text, (1, -1)).tolist() if hasattr(text, "ndim") else [text]
            )
        found = next(self.explain_each(counted, label))
        found.unseen_words.extend(counted.unseen)
        return found

    @_if_labelled
    def explain_each(self, x: Documents | Counted, label: Any = None) -> Iterator[Explanation]:
        """`explain` for many documents at once, without their unseen words."""
        return explanation.explain_each(self.fitted_, self.head_, self.count(x), label)

    def to_pyldavis(self, x: Documents | Counted) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, for these documents.

        Topics keep their numbers, but for topic 0: pyLDAvis's page works only from 1, so that one
        comes last, as number K, and the page says so.
        """
        return pyldavis.arguments(self.fitted_, self.count(x))

    def _repr_html_(self) -> str | None:
        """In a notebook, a fitted model shows its topics, and any other its settings."""
        if self.__sklearn_is_fitted__():
            return topic_tables.as_html(self.fitted_, repr(self))
        return super()._repr_mimebundle_().get("text/html")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        page = self._repr_html_()
        return {"text/plain": repr(self)} | ({"text/html": page} if page else {})

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __getstate__(self) -> dict[str, Any]:
        """A fitted model's caches hold compiled functions, which cannot be pickled."""
        return vars(self) | ({"fitted_": self.fitted_.learnt} if "fitted_" in vars(self) else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "fitted_" in state:
            self.fitted_ = editing.fitted_of(self, state["fitted_"])

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.target_tags.required = self.head.has_labels
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.input_tags.categorical = True
        return tags


def _taking_x(method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """scikit-learn's wrapper for `set_output` renames the first argument to X."""
    return functools.wraps(method)(lambda self, x, *rest, **named: method(self, x, *rest, **named))


for _name in ("transform", "fit_transform"):
    setattr(TopicModel, _name, _taking_x(getattr(TopicModel, _name)))


def _tell(message: str, is_alarming: Any) -> None:
    if is_alarming:
        warnings.warn(message, stacklevel=4)
    else:
        _log.info(message)
