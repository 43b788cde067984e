"""Flags and output that several commands share."""

from typing import Any

from absl import flags

from medjax.analysis.classes import class_topics
from medjax.cli import data_flags
from medjax.cli.arguments import define_path
from medjax.data.cells import cell_text, fold_name
from medjax.data.dataset import Dataset
from medjax.estimators import load
from medjax.estimators.base import TopicModel


def define_model_dir(values: flags.FlagValues, required: bool = True) -> None:
    define_path(values, "model_dir", "The folder that medjax train wrote.", required)


def define_min_confidence(values: flags.FlagValues, description: str) -> None:
    flags.DEFINE_float("min_confidence", 0, description, 0, 1, values)


def define_by(values: flags.FlagValues, description: str) -> None:
    flags.DEFINE_list("by", [], description, values)
    flags.DEFINE_list("categories", [], "Those of --by whose numbers are only codes.", values)


def categories(values: flags.FlagValues, data: Dataset) -> list[str]:
    """--categories, as the file spells them."""
    spellings = dict(zip(map(fold_name, values.by), data.covariates, strict=False))
    return [spellings.get(fold_name(name), name) for name in values.categories]


def label_text(label: Any) -> str:
    return "|".join(map(cell_text, label)) if isinstance(label, list) else cell_text(label)


def load_with_data(values: flags.FlagValues, labelled: bool = True) -> tuple[TopicModel, Dataset]:
    """The model, and --data. Unless `labelled`, the labels will not be used."""
    model = load(values.model_dir)
    is_classifier = model.head.has_classes
    if "min_confidence" in values and values.min_confidence and not is_classifier:
        raise ValueError(f"--min_confidence is for classifiers, and this is a {model.name}")
    options = data_flags.options(values, split_labels=is_classifier and labelled)
    return model, data_flags.read(
        values.data,
        options._replace(covariate_columns=values.by if "by" in values else None),
        classes=model.head_.class_names if is_classifier else None,
        trained=model.layout_,
        numeric=labelled and model.head.has_numbers,
    )


def model_labels(model: TopicModel, data: Dataset) -> list[Any] | None:
    """A file's labels, which are text, as the model's, that may be numbers; None if it has none."""
    return (
        model.head_.from_text(data.labels) if model.head.has_labels and data.is_labelled else None
    )


def print_class_topics(model: TopicModel, n_topics: int, n_words: int) -> None:
    words, given = model.top_words(n_words), dict(enumerate(model.fitted_.learnt.edits.names))
    rows = zip(
        model.head_.class_names, model.class_weights_, class_topics(model, n_topics), strict=True
    )
    for name, weights, topics in rows:
        print(name)
        for topic in sorted(topics, key=lambda topic: -weights[topic]):
            title = f"{given[topic]}: " if given.get(topic) else ""
            print(f"  topic {topic:<4}{weights[topic]:+7.1f}  {title}{' '.join(words[topic])}")
