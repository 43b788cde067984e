"""From a user's documents, labels and settings to a training set, or to a clear refusal."""

import contextlib
import logging
import re
import secrets
import warnings
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar, Protocol

import numpy as np
from scipy import sparse

from medjax.arrays.processes import ProcessGroup
from medjax.corpus import check_table_sizes
from medjax.data.documents import SMALL_CORPUS, Counted, Documents, Limits, Vocabulary
from medjax.data.text.counting import splitting_once
from medjax.data.text.tokenizer import EDITION, Tokenizer
from medjax.estimators import settings
from medjax.estimators.family import Family
from medjax.estimators.heads import Head
from medjax.estimators.inputs import Covariates, Input, TokenSequences
from medjax.estimators.settings import Setting, Settings, plain
from medjax.estimators.starts import Start
from medjax.estimators.training_set import TrainingSet
from medjax.storage.checkpoint import Checkpoint
from medjax.training import memory

SEEDS = 2**32
_SEED = Setting("", 0, int, 0, SEEDS - 1, (), False)
_log = logging.getLogger("medjax")


class Declared(Protocol):
    """What preparation reads of a `TopicModel`."""

    name: ClassVar[str]
    family: ClassVar[Family]
    head: ClassVar[type[Head]]
    inputs: ClassVar[tuple[type[Input], ...]]
    settings_type: ClassVar[type[Settings]]
    declared_settings: ClassVar[dict[str, Setting]]

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def defaults(self, data: TrainingSet) -> dict[str, Any]: ...


def prepare(
    model: Declared, x: Documents, y: Any, checkpoint: Checkpoint | None, covariates: Any, old: Any
) -> TrainingSet:
    """Check and count the data, read the model's other inputs, and resolve its settings."""
    check_settings(model)
    params, group = model.get_params(deep=False), model.family.processes(model)
    if params["phrases"] and group.size > 1:
        raise ValueError("phrases needs one process, since it counts every pair of words")
    if old is not None and group.size > 1:
        raise ValueError("start needs one process")
    if covariates is not None and Covariates not in model.inputs:
        raise ValueError(
            f"{model.name} does not read covariates; use scholar or unlabelled_scholar"
        )
    saved, given = given_settings(model, checkpoint, group)
    labels, x = model.head.read_labels(y, group), rereadable(x)
    rules = tokenizer(model, given), limits(model, saved)
    with contextlib.nullcontext() if old is None else splitting_once():
        start = None if old is None else Start.of(model, old, x)
        vocabulary, counted = Vocabulary.learn(x, *rules, group, needs_order(model), bool(labels))
        if start and start.carried:
            vocabulary = start.widen(vocabulary)
            counted = vocabulary.count(x, needs_order(model))._replace(copies=counted.copies)
    counts = counted.counts
    data = TrainingSet.of(vocabulary, counts, group)
    data = data.replace(params=params, limits=rules[1], tuning=saved.get("tuning"), start=start)
    if labels:
        data = data.replace(codec=labels[0], targets=labels[1], copies=counted.copies)
    n_docs, n_words = counts.shape
    if n_docs != len(data.targets):
        raise ValueError(f"x has {n_docs:,} documents but y has {len(data.targets):,} labels")
    if not data.n_tokens:
        raise ValueError("every document is empty: there are no words to train on")
    data = with_settings(model, with_inputs(model, data, x, counted, covariates), given)
    if start:
        start.check(data, model.family.starts_warm(model, data))
    group.agree("their model or its settings", [model.name, data.settings._asdict()])
    check_table_sizes(n_docs, n_words, data.settings.n_topics, data.targets.shape[1])
    if getattr(data.settings, "word_terms", False):
        if group.size > 1:
            raise ValueError("word_terms needs one process, since its SVM reads every document")
        check_table_sizes(n_docs, n_words, 1, data.targets.shape[1], word_terms=True)
    needed = model.family.memory(model, data)
    memory.check(needed)
    data = model.family.complete(model, data, saved)
    if checkpoint:
        checkpoint.saved_run(**identity(model, data))
    _log.info(
        f"{data.n_tokens:,} tokens of {n_words:,} words; {data.settings.n_topics} "
        f"topics will take about {needed / 1e9:.1f} GB"
    )
    warn_of_empty(counts, "training ignores them")
    return data


def check_settings(model: Declared) -> None:
    """Refuse a bad setting by name."""
    params = model.get_params(deep=False)
    for name, setting in model.declared_settings.items():
        if name != "verbose":
            setting.check(name, params[name])
    if not isinstance(params["random_state"], np.random.RandomState):
        _SEED.check("random_state", params["random_state"])
    for name in ("stop_words", "extra_stop_words"):
        words = params[name]
        is_list = isinstance(words, Collection) and not isinstance(words, str)
        if words is not None and not (is_list and all(isinstance(x, str) for x in words)):
            raise ValueError(f"{name} must be a list of words, or None")
    if not (params["tokenizer"] is None or callable(params["tokenizer"])):
        raise ValueError("tokenizer must be a function from a text to its words")
    if params["characters"] and (params["tokenizer"] or params["token_pattern"]):
        raise ValueError("characters goes with neither tokenizer nor token_pattern")
    try:
        re.compile(params["token_pattern"] or "")
    except re.error as error:
        raise ValueError(f"token_pattern is not a regular expression: {error}") from None


def plain_params(model: Declared) -> dict[str, Any]:
    """Those that a file holds, which leaves out code, outside data and what is unset."""
    params = model.get_params(deep=False)
    return {
        name: plain(params[name])
        for name, setting in model.declared_settings.items()
        if setting.kind is not object and not (params[name] is None is setting.default)
    }


def given_settings(
    model: Declared, checkpoint: Checkpoint | None, group: ProcessGroup = ProcessGroup()
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The checkpoint's settings; and those with the model's own on top, and a `seed`."""
    saved = checkpoint.saved_run(model=model.name) if checkpoint else {}
    given = {name: value for name, value in plain_params(model).items() if value is not None}
    source = given.pop("random_state", None)
    if isinstance(source, np.random.RandomState):
        drawn = int(source.randint(SEEDS, dtype=np.int64))
    else:
        drawn = secrets.randbelow(SEEDS)
        given |= {} if source is None else {"seed": source}
    return saved, {"seed": group.gather_json(drawn)[0]} | saved | given


def needs_order(model: Declared) -> bool:
    return any(kind.needs_order for kind in model.inputs)


def with_inputs(
    model: Declared, data: TrainingSet, x: Documents, counted: Counted, covariates: Any = None
) -> TrainingSet:
    """With those of the model's `inputs` for which there is something to read."""
    given = model.get_params(deep=False)
    given |= {Covariates.name: covariates, TokenSequences.name: counted.sequences}
    read = {kind.name: kind.read(given.get(kind.name), x, data) for kind in model.inputs}
    return data.replace(extras={name: extra for name, extra in read.items() if extra})


def with_settings(model: Declared, data: TrainingSet, given: Mapping[str, Any]) -> TrainingSet:
    """With the `given` settings, and the model's defaults for the rest."""
    recorded = {name: x for name, x in model.declared_settings.items() if x.recorded}
    given = (data.start.defaults(data) if data.start else {}) | dict(given)
    chosen = model.defaults(data) | {name: given[name] for name in recorded if name in given}
    if missing := recorded.keys() - chosen.keys():
        raise ValueError(f"{model.name} needs {min(missing)} to be set")
    resolved = settings.resolve(recorded, chosen)
    return data.replace(settings=model.settings_type(**resolved, seed=given["seed"]))


def tokenizer(model: Declared, given: Mapping[str, Any]) -> Tokenizer:
    """The model's, by the rules and choices of any checkpoint that is in `given`."""
    params = model.get_params(deep=False)
    function, pattern = params["tokenizer"], params["token_pattern"]
    dropped = None if params["stop_words"] is None else frozenset(params["stop_words"])
    if function and dropped is None:  # Our lists are not for its words.
        dropped = frozenset()
    elif dropped and not function:
        warnings.warn(
            "stop_words replaces the built-in lists; to add to them, use extra_stop_words",
            stacklevel=2,
        )
    by_default = model.declared_settings["characters"].under(params.get("preset", "auto"))
    return Tokenizer(
        dropped,
        pattern,
        function,
        bool(params["phrases"]),
        bool(given.get("characters", by_default)) and not (function or pattern),
        given.get("tokenizer_edition", EDITION),
        extra_stop_words=frozenset(plain(params["extra_stop_words"]) or ()),
    )


def limits(model: Declared, saved: Mapping[str, Any] = frozendict()) -> Limits:
    """The model's, with the default of any checkpoint whose settings are `saved`."""
    params = model.get_params(deep=False)
    small = saved.get("small_corpus", SMALL_CORPUS) if saved else model.family.small_corpus
    return Limits(params["min_df"], params["max_df"], params["max_words"], small)


def identity(model: Declared, data: TrainingSet) -> dict[str, Any]:
    """Equal for two fits only if they pass through the same states."""
    found = {"model": model.name} | model.family.identity(model, data) | data.digests()
    found |= {"characters": bool(data.vocabulary.pieces.size), "tuning": data.tuning}
    found |= {"small_corpus": data.limits.small_corpus, "start": data.start and data.start.digest()}
    if data.vocabulary.tokenizer:
        found["tokenizer_edition"] = data.vocabulary.tokenizer.edition
    for kind in model.inputs:
        extra = data.extras.get(kind.name)
        found[kind.name] = extra.digest(data) if extra else None
    return found | data.settings._asdict()


def rereadable(x: Documents) -> Documents:
    """An iterator would be spent by its first reader."""
    return list(x) if isinstance(x, Iterator) else x


def warn_of_empty(counts: sparse.csr_array, consequence: str) -> None:
    if n_empty := np.count_nonzero(np.diff(counts.indptr) == 0):
        warnings.warn(
            f"{n_empty:,} of {counts.shape[0]:,} documents have no usable words; {consequence}",
            stacklevel=4,
        )
