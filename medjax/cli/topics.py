"""Print a saved model's topics."""

from absl import flags

from medjax.analysis.classes import favourites
from medjax.cli import common
from medjax.estimators import load
from medjax.report import tables


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    flags.DEFINE_integer("n_words", 10, "The words to show for a topic.", 1, flag_values=values)
    flags.DEFINE_integer(
        "per_class", None, "Group by class, with this many topics for each.", 1, flag_values=values
    )


def run(values: flags.FlagValues) -> None:
    model = load(values.model_dir)
    names, sizes = model.head_.class_names, model.fitted_.sizes
    if values.per_class:
        if not names:
            raise ValueError(f"--per_class needs a model of labels, and this is a {model.name}")
        common.print_class_topics(model, values.per_class, values.n_words)
        return
    favoured = [names[best[0]] if best else "-" for best in favourites(model)]
    if model.fitted_.background:
        favoured[model.fitted_.background] = "(background)"
    rows = [["topic", "share", "favours", "words"]]
    for topic, words in enumerate(model.top_words(values.n_words)):
        rows.append(
            [str(topic), f"{sizes[topic] / sizes.sum():.1%}", favoured[topic], " ".join(words)]
        )
    print(tables.aligned(rows, ">><<"), *model.fitted_.summary(values.n_words).notes, sep="\n")
