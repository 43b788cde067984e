"""Train again from an earlier model, whose topics keep their numbers and names.

A *warm* fit starts each token in a topic of its word. Any other starts afresh, and its topics are
then matched to the earlier ones.
"""

import dataclasses
import warnings
from typing import Any

import numpy as np
from scipy import sparse

from medjax.arrays.digests import digest, row_hashes
from medjax.data.cells import cell_text
from medjax.data.documents import Counted, Documents, Vocabulary
from medjax.estimators import editing
from medjax.estimators.family import Trained
from medjax.estimators.fitted import Fitted
from medjax.estimators.training_set import TrainingSet, damped
from medjax.metrics.topics import cosines, match, roots

_MOST_ABSENT = 0.5  # of the earlier rows, for the data to be taken as the whole corpus
_FEW_ROWS = 0.01
_SAME_TOPIC = 0.5  # a cosine


@dataclasses.dataclass(frozen=True)
class Start:
    """An earlier model, as it bears on some documents.

    Attributes:
        fitted: its topics, with their edits.
        classes: the names of its classes.
        hashes: of its training documents.
        carried: the share of its counts that join the new model's, since their rows are absent.
        saw_rows: whether it was trained on some of the documents, and so would flatter a fold.
    """

    fitted: Fitted
    classes: list[str]
    hashes: np.ndarray
    carried: float
    saw_rows: bool

    @classmethod
    def of(cls, model: Any, old: Any, x: Documents) -> Start:
        if not hasattr(type(old), "family"):
            raise TypeError("start must be a fitted model; medjax.load(path) opens a saved one")
        if old.name != model.name:
            raise ValueError(f"the model to start from is a {old.name}, and not a {model.name}")
        ours, theirs = row_hashes(old.vocabulary_.count(x).counts), old.provenance_.hashes
        ours, theirs = ours[ours != 0], theirs[theirs != 0]
        absent = np.isin(theirs, ours, invert=True).sum() / max(len(theirs), 1)
        saw_rows = np.isin(ours, theirs).sum() > _FEW_ROWS * len(ours)
        classes = old.head_.class_names if old.head.has_classes else []
        return cls(old.fitted_, classes, theirs, absent * (absent > _MOST_ABSENT), saw_rows)

    def digest(self) -> str:
        return digest([self.fitted.original.sizes, self.hashes])[:12]

    def widen(self, vocabulary: Vocabulary) -> Vocabulary:
        """With the earlier words too, for the counts that are carried."""
        old, words, rules = self.fitted.vocabulary, vocabulary.words, vocabulary.tokenizer
        if old.words is None or words is None:
            return Vocabulary(words, vocabulary.seen | old.seen, rules)
        wanted = [old.words[column] for column in np.flatnonzero(old.seen)]
        wanted = list(filter(rules.keeps, wanted)) if rules else wanted
        words = list(dict.fromkeys([*words, *wanted]))
        seen = np.pad(vocabulary.seen, (0, len(words) - len(vocabulary.seen)))
        return Vocabulary(words, seen | list(map(set(wanted).__contains__, words)), rules)

    def new_classes(self, data: TrainingSet) -> list[int]:
        """Their places among `data`'s."""
        return [i for i, name in enumerate(self._classes_of(data)) if name not in self.classes]

    def has_shape_of(self, data: TrainingSet) -> bool:
        """Whether it has the same classes and number of topics."""
        n_topics = self.fitted.original.settings.n_topics
        return self._classes_of(data) == self.classes and data.settings.n_topics == n_topics

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """The earlier topics, and for each new class as many as an earlier one had on average."""
        s = self.fitted.original.settings
        each = max(round(s.n_topics / max(len(self.classes), 1)), 1)
        return {
            "n_topics": s.n_topics + each * len(self.new_classes(data)),
            "background": self.fitted.original.background is not None,
            "spectral_start": False,
            "hot_start": 1,
        }

    def check(self, data: TrainingSet, is_warm: bool) -> None:
        """Refuse what would lose any of the earlier model."""
        old, s = self.fitted.original, data.settings
        if s.n_topics < old.settings.n_topics:
            raise ValueError(
                f"the model to start from was trained with {old.settings.n_topics} topics, so "
                "n_topics must be at least that; or leave it out"
            )
        if lacking := [
            name for name, kept in old.inputs.items() if kept and name not in data.extras
        ]:
            raise ValueError(
                f"the model to start from was trained with {lacking[0]}; give them too"
            )
        if getattr(s, "background", False) and old.background is None:
            raise ValueError("the model to start from has no background; leave that setting out")
        if self.new_classes(data) and s.n_topics == old.settings.n_topics:
            warnings.warn("n_topics leaves no topic for a new class; leave it out", stacklevel=2)
        if not self.carried:
            return
        remedy = "give the rows that it was trained on too"
        if not is_warm:
            raise ValueError(f"this model cannot add rows to the one to start from; {remedy}")
        if lost := set(self.classes) - set(self._classes_of(data)):
            raise ValueError(f"no row has {min(lost)!r}, a class of the start model; {remedy}")

    def knows(self, vocabulary: Vocabulary) -> np.ndarray:
        """Whether it has seen each word."""
        return self._to_columns(vocabulary).sum(axis=0) > 0

    def counts(self, vocabulary: Vocabulary, n_topics: int) -> np.ndarray:
        """[words, topics]: its tokens in one sample, in the places of a warm fit."""
        old = self.fitted.original
        table = np.zeros((len(vocabulary.seen), n_topics), np.float32)
        table[:, self._places(n_topics)] = self._to_columns(vocabulary).T @ old.word_topic()
        return table / getattr(old.settings, "samples", 1)

    def word_weights(self, data: TrainingSet, n_topics: int) -> np.ndarray:
        """[words, topics]: where to start the tokens of `data`, which may lack its background."""
        old, counts = self.fitted.original, damped(data.counts, data.settings).astype(np.float32)
        table = self.counts(data.vocabulary, n_topics)[:, : data.settings.n_topics]
        shares = np.zeros((counts.shape[0], n_topics), np.float32)
        known = sparse.csr_array(data.counts @ self._to_columns(data.vocabulary).T, dtype=np.int32)
        shares[:, self._places(n_topics)] = old.infer(Counted(known, {}))
        founders = self._founders(data, n_topics)
        shares[founders.any(axis=1)] = 0
        # A new word goes with the topics of the documents that it is in.
        is_new = ~table.any(axis=1)
        table[is_new] = (counts[:, is_new].T @ shares)[:, : table.shape[1]]
        return table + (counts.T @ founders)[:, : table.shape[1]]

    def numbered(self, trained: Trained, fitted: Fitted, is_warm: bool) -> Trained:
        """`trained`, whose topics are `fitted`, with the earlier numbers, names and edits."""
        n_topics, names = len(fitted.sizes), list[str | None](self.fitted.names)
        places = self._places(n_topics)
        if not is_warm:
            ours = roots(fitted.word_topic())
            theirs = roots(
                self._to_columns(fitted.vocabulary).T @ self.fitted.original.word_topic()
            )
            places = match(theirs, ours)[0]
            is_alike = np.diag(cosines(theirs, ours[places])) >= _SAME_TOPIC
            lost = [k for k, group in enumerate(self.fitted.groups) if not is_alike[group].any()]
            names = [None if k in lost else name for k, name in enumerate(names)]
            if lost:
                message = f"topics {lost} were not found again; new ones take their numbers"
                warnings.warn(message, stacklevel=2)
        groups = [places[group].tolist() for group in self.fitted.groups]
        groups += [[k] for k in np.setdiff1d(np.arange(n_topics), places).tolist()]
        names += [None] * (len(groups) - len(names))
        head = trained.head and editing.regrouped_head(trained.head, groups, fitted.sizes)
        return Trained(editing.with_edits(trained.learnt, groups, names), head)

    def _classes_of(self, data: TrainingSet) -> list[str]:
        return list(map(cell_text, data.codec.classes.tolist())) if self.classes else []

    def _places(self, n_topics: int) -> np.ndarray:
        """Of the earlier topics in a warm fit, where any background is the last."""
        old = self.fitted.original
        places = np.arange(old.settings.n_topics)
        return np.where(places == old.background, n_topics - 1, places)

    def _to_columns(self, vocabulary: Vocabulary) -> sparse.csr_array:
        """[its words, these], with a 1 for each that both have seen."""
        old = self.fitted.vocabulary
        columns = np.where(vocabulary.seen, np.arange(len(vocabulary.seen)), -1)
        if old.words is not None and vocabulary.words is not None:
            columns = vocabulary.known_columns(old.words)
        rows = np.flatnonzero(old.seen & (columns >= 0))
        shape = len(old.seen), len(vocabulary.seen)
        return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns[rows])), shape)

    def _founders(self, data: TrainingSet, n_topics: int) -> np.ndarray:
        """[documents, topics]: the rows that start each new topic. They are of one new class."""
        topics = np.setdiff1d(np.arange(n_topics), self._places(n_topics))
        founders = np.zeros((len(data.hashes), n_topics), np.float32)
        if not topics.size:
            return founders
        order = data.shuffle(len(data.hashes))
        pools = [order[: len(order) * len(topics) // n_topics]]
        if classes := self.new_classes(data):
            members = data.codec.members(data.targets)
            pools = [order[members[order, place]] for place in classes]
        for rows, own in zip(pools, np.array_split(topics, len(pools)), strict=True):
            if own.size:
                founders[rows, np.resize(own, len(rows))] = 1
        return founders
