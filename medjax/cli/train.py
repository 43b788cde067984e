"""Learn topics from text, with a classifier if it is labelled, and save them."""

import itertools
import logging
import shlex
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from absl import flags

from medjax.cli import data_flags, model_flags, processes
from medjax.cli.evaluation import print_evaluation
from medjax.data.dataset import Dataset
from medjax.data.files.decoding import read_lines
from medjax.data.labels import summary as label_summary
from medjax.estimators import held_out
from medjax.estimators.autoencoders import RSB
from medjax.estimators.classifier import LinearClassifier
from medjax.estimators.linear import LinearModel
from medjax.estimators.mixtures import DMM
from medjax.estimators.online_lda import OnlineLDA
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.scholar import UnlabelledScholar
from medjax.report.summary import describe_held_out
from medjax.storage import archive
from medjax.storage.checkpoint import Checkpoint
from medjax.team import Team

_log = logging.getLogger("medjax")


def define_flags(values: flags.FlagValues) -> None:
    data_flags.define(values)
    flags.DEFINE_string("out", None, "Required. The folder to save to.", values, required=True)
    flags.DEFINE_bool("overwrite", False, "Replace a model or unfinished run in --out.", values)
    flags.DEFINE_bool("resume", False, "Go on with the unfinished run in --out.", values)
    flags.DEFINE_float(
        "checkpoint_seconds", 10, "The least time between checkpoints.", 0, None, values
    )
    flags.DEFINE_string("test", None, "A file to score after training.", values)
    flags.DEFINE_string("test_labels_file", None, "As --labels_file, for --test.", values)
    description = "Without --test, first score a model on held-out rows; --noholdout skips that."
    flags.DEFINE_bool("holdout", True, description, values)
    flags.DEFINE_string("stop_words", None, "A file of words to drop, one a line, or none.", values)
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
    team = model.team()
    if team.rank == 0:
        _check_destination(values, checkpoint)
    if values.resume and not checkpoint.path.exists():
        _log.info("%s holds no checkpoint, so training starts from the beginning", values.out)
    parts = partial(data_flags.read_texts_in_parts, values)
    if isinstance(model, OnlineLDA) and len(list(itertools.islice(parts(), 2))) > 1:
        test = _read_test(values, label_separator="none")
        _log.info("%s: read a part at a time", values.data)
        model.fit_stream(parts, _cleared(checkpoint, team))
    else:
        test = _fit(values, model, checkpoint, team)
    if team.rank == 0:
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
    values: flags.FlagValues, model: Any, checkpoint: Checkpoint, team: Team
) -> Dataset | None:
    """Also return the test set, which is read first so that a bad one is refused early."""
    options: dict[str, Any] = {}
    if not isinstance(model, LinearClassifier):
        options["label_separator"] = "none"
    data = data_flags.read(
        values,
        need_labels=isinstance(model, LinearModel),
        team=team,
        covariate_columns=values.covariate_columns,
        **options,
    )
    if isinstance(model, LinearClassifier):
        options["classes"] = label_summary.count_labels(data.labels)
        _log.info("\n".join(label_summary.describe(data.labels, options["classes"])))
    test = _read_test(values, **options) if team.rank == 0 else None
    side = {"covariates": data.covariates} if data.covariates else {}
    prepared = model.prepare(
        data.documents, data.labels, checkpoint if values.resume else None, **side
    )
    if prepared.tuning:
        _print_tuning(prepared.tuning)

    score = None
    if values.holdout and not test and team.size == 1 and isinstance(model, LinearModel):
        _log.info("scoring a first model on held-out rows")
        score = held_out.score(model, prepared, data.labels)
        print(describe_held_out(score), flush=True)
    del data
    model.fit_prepared(prepared, _cleared(checkpoint, team))
    if score:
        model.held_out_ = score
    return test


def _cleared(checkpoint: Checkpoint, team: Team) -> Checkpoint:
    if not checkpoint.resume and team.rank == 0:
        checkpoint.remove()
    team.gather(0)  # The others must not find the old one.
    return checkpoint


def _make_model(values: flags.FlagValues) -> Any:
    given = model_flags.given(values)
    if values.stop_words:
        given["stop_words"] = [] if values.stop_words == "none" else read_lines(values.stop_words)
    return model_flags.make_model(**given, random_state=values.seed, verbose=True)


def _read_test(values: flags.FlagValues, **options: Any) -> Dataset | None:
    if not values.test:
        return None
    return data_flags.read(values, values.test, labels_file=values.test_labels_file, **options)


def _print_tuning(table: list[dict[str, Any]]) -> None:
    names = [name for name in table[0] if name != "chosen"]
    print(*(f"{name:>10}" for name in names), " on the validation rows")
    for row in table:
        print(*(f"{row[name]:>10.4g}" for name in names), " chosen" * row["chosen"], flush=True)


def _check_destination(values: flags.FlagValues, checkpoint: Checkpoint) -> None:
    """Find out now, and not after training, that the model cannot be saved."""
    out, folder = values.out, Path(values.out).absolute()
    for path in (folder / archive.MODEL, checkpoint.path):
        archive.check_replaceable(path)
    unfinished = checkpoint.path.exists()
    if unfinished and not (values.resume or values.overwrite):
        raise ValueError(f"{out} holds an unfinished run; add --resume, or --overwrite")
    if (folder / archive.MODEL).exists() and not (values.overwrite or unfinished):
        raise ValueError(f"{out} already holds a model; choose another --out, or add --overwrite")
    try:
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise ValueError(
            f"cannot write to {out} ({error.strerror}); choose another --out"
        ) from None
