"""Print a saved model's topics."""

from absl import flags

from medjax.cli import common
from medjax.estimators import load
from medjax.report.summary import class_names, describe_covariates, favourites


def define_flags(values: flags.FlagValues) -> None:
    common.define_model_dir(values)
    flags.DEFINE_integer("n_words", 10, "The words to show for a topic.", 1, flag_values=values)
    flags.DEFINE_integer(
        "per_class", None, "Group by class, with this many topics for each.", 1, flag_values=values
    )


def run(values: flags.FlagValues) -> None:
    model = load(values.model_dir)
    names, sizes = class_names(model), model.word_topic_counts_.sum(axis=0)
    if values.per_class:
        if not names:
            raise ValueError(f"--per_class needs a model of labels, and this is a {model.name}")
        common.print_class_topics(model, values.per_class, values.n_words)
        return
    favoured = [names[best[0]] if best else "-" for best in favourites(model)]
    width = max(map(len, ["favours", *favoured]))
    print(f"topic  share  {'favours':<{width}}  words")
    for topic, words in enumerate(model.top_words(values.n_words)):
        share = sizes[topic] / sizes.sum()
        print(f"{topic:>5} {share:>6.1%}  {favoured[topic]:<{width}}  {' '.join(words)}")
    for line in describe_covariates(model, values.n_words):
        print(line)
