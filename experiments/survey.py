"""Train every model that needs no more than classes, at K = 50, and print one table.

python -m experiments.survey --corpora=FOLDER
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

import medjax
from experiments.datasets import corpora
from experiments.support import command
from medjax.cli import model_flags
from medjax.cli.arguments import define_path
from medjax.estimators import MODELS
from medjax.estimators.comparison import compare
from medjax.estimators.declaration import trainable
from medjax.report.tables import markdown

_WORDS = {"20newsgroups": 2000, "search_snippets": 5000}
_COLUMNS = {
    "perplexity": ",.0f",
    "perplexity_bound": ",.0f",
    "npmi": ".3f",
    "diversity": ".2f",
    "accuracy": ".3f",
    "seconds": ".1f",
}
_VARIANTS: dict[str, list[dict[str, Any]]] = {
    "ntm_r": [{}, {"penalty": 0}],
    "gsm": [{}, {"decoder": "product"}],
}


def define_flags(values: flags.FlagValues) -> None:
    description = "Holds NAME/train.jsonl.gz and NAME/test.jsonl.gz."
    define_path(values, "corpora", description, required=True)
    flags.DEFINE_list("only", list(_WORDS), "The corpora.", values)
    names = [name for name in trainable() if "regressor" not in name and "seed" not in name]
    flags.DEFINE_list("models", names, "The models.", values)
    flags.DEFINE_list("seeds", ["0"], "Figures are means over these.", values)


def run(values: flags.FlagValues) -> None:
    splits = [_load(Path(values.corpora, name)) for name in values.only]
    rows = [["", *(f"{name} {column}" for name in values.only for column in _COLUMNS)]]
    for name in values.models:
        for settings in _VARIANTS.get(name, [{}]):
            model = model_flags.make_model(name, n_topics=50, **settings)
            title = ", ".join(
                [MODELS[name].__name__, *map("{0[0]}={0[1]}".format, settings.items())]
            )
            rows.append(
                [title, *(x for split in splits for x in _cells(model, split, values.seeds))]
            )
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    print(markdown(rows))


def _load(folder: Path) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Counts of the words that are in most documents, so that every model has the same."""
    (texts, labels), (test, test_labels) = corpora.read_texts(folder)
    with warnings.catch_warnings(action="ignore"):
        data = medjax.LDA(max_words=_WORDS.get(folder.name, 5000)).prepare(texts)
    return (data.counts, labels), (data.vocabulary.count(test).counts, test_labels)


def _cells(model: medjax.TopicModel, split: tuple[Any, Any], seeds: list[str]) -> list[str]:
    """Accuracy is the model's own, or else a linear SVM's on its proportions."""
    with warnings.catch_warnings(action="ignore"):
        model.copy_with(n_iter=2).fit(*split[0])  # So that compiling is not timed.
        entry = compare(model, *split, list(map(int, seeds)))
    found = {name: entry.mean(name) for name in _COLUMNS}
    if np.isnan(found["accuracy"]):
        found["accuracy"] = entry.mean("svm_accuracy")
    return ["" if np.isnan(x) else format(x, _COLUMNS[name]) for name, x in found.items()]


if __name__ == "__main__":
    command.main(define_flags, run)
