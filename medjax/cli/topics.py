"""Show a saved model's topics: their names, words and typical documents."""

from typing import Any

from absl import flags

from medjax.analysis.classes import favourites
from medjax.cli import common, data_flags, outputs
from medjax.data.dataset import Dataset
from medjax.estimators import load, topic_tables
from medjax.estimators.base import TopicModel
from medjax.report import tables


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    flags.DEFINE_integer("n_words", 10, "The words to show for a topic.", 1, flag_values=values)
    flags.DEFINE_bool("weights", False, "Show each word's probability in its topic.", values)
    flags.DEFINE_integer(
        "per_class", None, "Group by class, with this many topics for each.", 1, flag_values=values
    )
    description = "Give so many typical documents of --data for each topic."
    flags.DEFINE_integer("typical", None, description, 1, flag_values=values)
    data_flags.define(values, required=False)
    outputs.define(values, "a table of the topics, or of --typical documents")


def run(values: flags.FlagValues) -> None:
    if values.typical and not values.data:
        raise ValueError("--typical needs --data")
    if values.per_class and (values.data or values.out):
        raise ValueError("--per_class goes with neither --data nor --out")
    outputs.check_table(values)
    data: Dataset | None = None
    if values.data:
        model, data = common.load_with_data(values, labelled=False)
    else:
        model = load(values.model_dir)
    if values.per_class:
        if not model.head.has_labels:
            raise ValueError(f"--per_class needs a model of labels, and this is a {model.name}")
        common.print_class_topics(model, values.per_class, values.n_words)
    elif data and values.typical:
        outputs.write_table(values, _typical(model, data, values.typical).items(), data)
    elif data or values.out:
        columns = topic_tables.topic_table(
            model.fitted_, model.count(data.documents) if data else None
        )
        columns["words"] = _words(values, model)
        outputs.write_table(values, [(k, outputs.rounded(x)) for k, x in columns.items()], data)
    else:
        _print_topics(values, model)


def _words(values: flags.FlagValues, model: TopicModel) -> list[str]:
    if not values.weights:
        return list(map(" ".join, model.top_words(values.n_words)))
    rows = model.top_words(values.n_words, weights=True)
    return [" ".join(f"{word} ({weight:.3g})" for word, weight in row) for row in rows]


def _typical(model: TopicModel, data: Dataset, n: int) -> dict[str, Any]:
    found = topic_tables.typical_documents(model.fitted_, model.count(data.documents), n)
    columns = {"topic": found["topic"], "name": found["name"]} | outputs.row_names(
        data, found["row"]
    )
    columns["share"] = outputs.rounded(found["share"])
    return columns | ({"text": [data.texts[row] for row in found["row"]]} if data.texts else {})


def _print_topics(values: flags.FlagValues, model: TopicModel) -> None:
    classes, fitted = model.head_.class_names, model.fitted_
    favoured = [classes[best[0]] if best else "-" for best in favourites(model)]
    if fitted.background is not None:
        favoured[fitted.background] = "(background)"
    shares = [f"{share:.1%}" for share in fitted.sizes / fitted.sizes.sum()]
    rows = zip(
        range(len(shares)), shares, favoured, fitted.names, _words(values, model), strict=True
    )
    table = tables.aligned([("topic", "share", "favours", "name", "words"), *rows], ">><")
    print(table, *fitted.summary(values.n_words).notes, sep="\n")
