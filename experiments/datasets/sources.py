"""The flags that name an experiment's data, and the split that they describe."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from absl import flags
lazy from sklearn import datasets

from experiments.datasets import corpora, distributions
from experiments.datasets.corpora import Split
from medjax.cli.arguments import define_path

_FORMATS = ("jsonl", "matlab", "rcv1", "lshtc")
_VALIDATION_SHARE = 0.2


class Source(NamedTuple):
    """Each field is a flag."""

    data: str
    format: str = "jsonl"
    train_size: int | None = None
    test_size: int | None = None
    n_labels: int = 20
    split_seed: int = 0
    validation: bool = False
    target: str | None = None
    covariate_columns: str | None = None  # with commas between


def define(values: flags.FlagValues) -> None:
    default = Source("")
    made = ", ".join(corpora.SHAPES)
    description = f"A path; 20newsgroups, to download it; or a synthetic corpus: {made}."
    define_path(values, "data", description, required=True)
    flags.DEFINE_enum("format", default.format, _FORMATS, "What is at that path.", values)
    flags.DEFINE_integer("train_size", None, "Train on so many random documents.", 1, None, values)
    flags.DEFINE_integer("test_size", None, "Test on so many random documents.", 1, None, values)
    flags.DEFINE_integer("n_labels", default.n_labels, "LSHTC's labels to keep.", 1, None, values)
    flags.DEFINE_integer("split_seed", default.split_seed, "Fixes those choices.", 0, None, values)
    flags.DEFINE_bool("validation", False, "Score on a fifth of the training set instead.", values)
    flags.DEFINE_string("target", None, "For a regression, the field of numbers.", values)
    flags.DEFINE_string("covariate_columns", None, "Fields for a model that reads them.", values)


def given(values: flags.FlagValues) -> Source:
    return Source._make(values[name].value for name in Source._fields)


def load(source: Source) -> Split:
    """The words are those of the training documents."""
    rng = np.random.default_rng(source.split_seed)
    x_train, y_train, x_test, y_test, _ = _read(source, rng)
    train = rng.permutation(x_train.shape[0])[: source.train_size]
    test = rng.permutation(x_test.shape[0])[: source.test_size]
    if source.validation:
        test, train = np.split(train, [round(_VALIDATION_SHARE * len(train))])
        x_test, y_test = x_train, y_train
    train, test = np.sort(train), np.sort(test)
    words = np.unique(x_train[train].indices)
    split = Split(x_train[train][:, words], y_train[train], x_test[test][:, words], y_test[test])
    if not source.covariate_columns:
        return split
    columns = corpora.read_covariates(Path(source.data), source.covariate_columns.split(","))
    return split._replace(covariates={name: [x[i] for i in train] for name, x in columns.items()})


def _read(source: Source, rng: np.random.Generator) -> Split:
    path = Path(source.data)
    if (source.target or source.covariate_columns) and not (
        source.format == "jsonl" and path.is_dir()
    ):
        raise ValueError("--target and --covariate_columns need a folder of JSON Lines files")
    if source.data in corpora.SHAPES:
        return corpora.synthesize(corpora.SHAPES[source.data])
    if source.data == "20newsgroups" and not path.exists():
        parts: list[Any] = [datasets.fetch_20newsgroups(subset=x) for x in ("train", "test")]
        return corpora.count_words(*((part.data, part.target.tolist()) for part in parts))
    if source.format == "jsonl":
        return corpora.count_text(path, source.target)
    if source.format == "matlab":
        return corpora.encode(*distributions.read_matlab(path))
    if source.format == "rcv1":
        counts, labels = distributions.read_rcv1(path)
    else:
        counts, labels = distributions.read_lshtc(path, source.n_labels)
    if not 0 < (source.test_size or 0) < len(labels):
        raise ValueError(f"give a --test_size to hold out of these {len(labels):,} documents")
    test, train = np.split(rng.permutation(len(labels)), [source.test_size or 0])
    return corpora.encode(*((counts[rows], [labels[i] for i in rows]) for rows in (train, test)))
