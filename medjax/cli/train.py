"""Learn topics from text, with a classifier if it is labelled, and save them."""

import contextlib
import itertools
import logging
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from absl import flags

from medjax.arrays.processes import ProcessGroup
from medjax.cli import data_flags, destination, model_flags, processes
from medjax.cli.arguments import define_path
from medjax.cli.evaluation import print_evaluation
from medjax.data.dataset import Dataset, ReadOptions
from medjax.data.labels import summary as label_summary
from medjax.estimators import held_out
from medjax.estimators.autoencoders import RSB
from medjax.estimators.classifier import LinearClassifier
from medjax.estimators.linear import LinearModel
from medjax.estimators.mixtures import DMM
from medjax.estimators.online_lda import OnlineLDA
from medjax.estimators.regressor import Regressor
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.scholar import UnlabelledScholar
from medjax.report.summary import describe_held_out
from medjax.storage.checkpoint import Checkpoint

_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    data_flags.define(values)
    define_path(values, "out", "The folder to save to.", required=True)
    flags.DEFINE_bool("overwrite", False, "Replace a model or unfinished run in --out.", values)
    flags.DEFINE_bool("resume", False, "Go on with the unfinished run in --out.", values)
    flags.DEFINE_float(
        "checkpoint_seconds", 10, "The least time between checkpoints.", 0, None, values
    )
    define_path(values, "test", "A file to score after training.", several=True)
    define_path(values, "test_labels_file", "As --labels_file, for --test.")
    description = "Without --test, first score a model on held-out rows; --noholdout skips that."
    flags.DEFINE_bool("holdout", True, description, values)
    model_flags.define_stop_words(values)
    flags.DEFINE_list("covariate_columns", None, "For SCHOLAR, their names or numbers.", values)
    flags.DEFINE_integer("seed", 0, "Fixes the result.", 0, 2**32 - 1, values)
    model_flags.define(values)
    processes.define(values)


def run(values: flags.FlagValues) -> None:
    model = _make_model(values)
    checkpoint = Checkpoint(values.out, values.resume, values.checkpoint_seconds)
    if values.coordinator and not isinstance(model, RegularizedLDA):
        raise ValueError(f"{model.name} trains on one device; drop --coordinator")
    if values.covariate_columns and not isinstance(model, UnlabelledScholar):
        raise ValueError("--covariate_columns needs --model=scholar or unlabelled_scholar")
    processes.start(values)
    group = model.process_group()
    claim = destination.claimed(Path(values.out), values.resume, values.overwrite)
    with claim if group.rank == 0 else contextlib.nullcontext():
        _train(values, model, checkpoint, group)


def _train(
    values: flags.FlagValues, model: Any, checkpoint: Checkpoint, group: ProcessGroup
) -> None:
    if values.resume and not checkpoint.path.exists():
        _log.info("%s holds no checkpoint, so training starts from the beginning", values.out)
    parts = partial(data_flags.read_stream, values)
    streamed = itertools.islice(parts(), 2) if isinstance(model, OnlineLDA) else ()
    if len(layouts := [part.layout for part in streamed]) > 1:
        test = _read_test(
            values, data_flags.options(values, split_labels=False), trained=layouts[0]
        )
        _log.info("%s: read a part at a time", ", ".join(values.data))
        model.fit_stream(lambda: (part.documents for part in parts()), _cleared(checkpoint, group))
        model.layout_ = layouts[0]
    else:
        test = _fit(values, model, checkpoint, group)
    if group.rank == 0:
        model.set_params(verbose=False).save(values.out)
        checkpoint.remove()
        if isinstance(model, DMM):
            print(f"{model.n_clusters_:,} clusters, of at most {model.settings_.n_topics:,}")
        if isinstance(model, RSB):
            print(f"{model.n_active_topics_:,} topics, of at most {model.settings_.n_topics:,}")
        _log.info("saved; next: medjax topics --model_dir=%s", shlex.quote(values.out))
        if test:
            print_evaluation(model, test)


def _fit(
    values: flags.FlagValues, model: Any, checkpoint: Checkpoint, group: ProcessGroup
) -> Dataset | None:
    """Also return the test set, which is read first so that a bad one is refused early."""
    options = data_flags.options(values, split_labels=isinstance(model, LinearClassifier))
    numeric, classes = isinstance(model, Regressor), None
    data = data_flags.read(
        values.data,
        options._replace(covariate_columns=values.covariate_columns),
        group,
        need_labels=isinstance(model, LinearModel),
        numeric=numeric,
    )
    if isinstance(model, LinearClassifier):
        classes = label_summary.count_labels(data.labels)
        _log.info("\n".join(label_summary.describe(data.labels, classes)))
    layout, test = data.layout, None
    if group.rank == 0:
        test = _read_test(values, options, classes=classes, trained=layout, numeric=numeric)
    side = {"covariates": data.covariates} if data.covariates else {}
    prepared = model.prepare(
        data.documents, data.labels, checkpoint if values.resume else None, **side
    )
    if prepared.tuning:
        _print_tuning(prepared.tuning)

    score = None
    if values.holdout and not test and group.size == 1 and isinstance(model, LinearModel):
        _log.info("scoring a first model on held-out rows")
        score = held_out.score(model, prepared, data.labels)
        print(describe_held_out(score), flush=True)
    del data
    model.fit_prepared(prepared, _cleared(checkpoint, group))
    model.layout_ = layout
    if score:
        model.held_out_ = score
    return test


def _cleared(checkpoint: Checkpoint, group: ProcessGroup) -> Checkpoint:
    if not checkpoint.resume and group.rank == 0:
        checkpoint.remove()
    group.gather(0)  # The others must not find the old one.
    return checkpoint


def _make_model(values: flags.FlagValues) -> Any:
    given = model_flags.given(values) | model_flags.given_stop_words(values)
    return model_flags.make_model(**given, random_state=values.seed, verbose=True)


def _read_test(values: flags.FlagValues, options: ReadOptions, **purpose: Any) -> Dataset | None:
    options = options._replace(labels_file=values.test_labels_file)
    return data_flags.read(values.test, options, **purpose) if values.test else None


def _print_tuning(table: list[dict[str, Any]]) -> None:
    names = [name for name in table[0] if name != "chosen"]
    print(*(f"{name:>10}" for name in names), " on the validation rows")
    for row in table:
        print(*(f"{row[name]:>10.4g}" for name in names), " chosen" * row["chosen"], flush=True)
