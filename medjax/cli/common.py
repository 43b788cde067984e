"""Flags and output that several commands share."""

from typing import Any

from absl import flags

from medjax.cli import data_flags
from medjax.data.dataset import Dataset
from medjax.estimators import load
from medjax.estimators.classifier import LinearClassifier
from medjax.estimators.linear import LinearModel
from medjax.report.summary import class_names, class_topics


def define_model_dir(values: flags.FlagValues, required: bool = True) -> None:
    description = f"{'Required. ' * required}The folder that medjax train wrote."
    flags.DEFINE_string("model_dir", None, description, values, required=required)


def define_min_confidence(values: flags.FlagValues, description: str) -> None:
    flags.DEFINE_float("min_confidence", 0, description, 0, 1, values)


def load_with_data(values: flags.FlagValues) -> tuple[Any, Dataset]:
    model = load(values.model_dir)
    if isinstance(model, LinearClassifier):
        return model, data_flags.read(values, classes=class_names(model))
    if "min_confidence" in values and values.min_confidence:
        raise ValueError(f"--min_confidence is for classifiers, and this is a {model.name}")
    return model, data_flags.read(values, label_separator="none")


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
