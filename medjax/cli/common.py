"""Flags and output that several commands share."""

from typing import Any

from absl import flags

from medjax.cli import data_flags
from medjax.cli.arguments import define_path
from medjax.data.dataset import Dataset
from medjax.estimators import load
from medjax.estimators.classifier import LinearClassifier
from medjax.estimators.linear import LinearModel
from medjax.estimators.regressor import Regressor
from medjax.report.summary import class_names, class_topics


def define_model_dir(values: flags.FlagValues, required: bool = True) -> None:
    define_path(values, "model_dir", "The folder that medjax train wrote.", required)


def define_min_confidence(values: flags.FlagValues, description: str) -> None:
    flags.DEFINE_float("min_confidence", 0, description, 0, 1, values)


def load_with_data(values: flags.FlagValues, labelled: bool = True) -> tuple[Any, Dataset]:
    """The model, and --data. Unless `labelled`, the labels will not be used."""
    model = load(values.model_dir)
    is_classifier = isinstance(model, LinearClassifier)
    if "min_confidence" in values and values.min_confidence and not is_classifier:
        raise ValueError(f"--min_confidence is for classifiers, and this is a {model.name}")
    return model, data_flags.read(
        values.data,
        data_flags.options(values, split_labels=is_classifier and labelled),
        classes=class_names(model) if is_classifier else None,
        trained=model.layout_,
        numeric=labelled and isinstance(model, Regressor),
    )


def model_labels(model: Any, data: Dataset) -> list[Any] | None:
    """A file's labels, which are text, as the model's, that may be numbers; None if it has none."""
    if not isinstance(model, LinearModel) or not data.is_labelled:
        return None
    if not isinstance(model, LinearClassifier):
        return data.labels
    classes = dict(zip(class_names(model), model.classes_.tolist(), strict=True))

    def convert(label: Any) -> Any:
        return list(map(convert, label)) if isinstance(label, list) else classes.get(label, label)

    return convert(data.labels)


def print_class_topics(model: LinearModel, n_topics: int, n_words: int) -> None:
    words = model.top_words(n_words)
    rows = zip(class_names(model), model.class_weights_, class_topics(model, n_topics), strict=True)
    for name, weights, topics in rows:
        print(name)
        for topic in topics:
            print(f"  topic {topic:<4}{weights[topic]:+7.1f}  {' '.join(words[topic])}")
