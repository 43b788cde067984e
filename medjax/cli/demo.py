"""Train on SciPy's docstrings, offline, and show what was learnt."""

from pathlib import Path

import numpy as np
from absl import flags

from medjax.cli import common, spreadsheet
from medjax.data.dataset import Dataset
from medjax.data.docstrings import scipy_docstrings
from medjax.estimators.medlda import MedLDA
from medjax.report import page
from medjax.report.summary import summarise

_HELD_OUT_SHARE = 0.2
_MAX_DF = 0.12  # Drops the boilerplate of docstrings: "parameters", "optional", "array".


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("seed", 0, "Fixes the split and the result.", 0, 2**32 - 1, values)
    flags.DEFINE_string("report", None, "Also write the report to this HTML file.", values)
    description = "Do not train; write the documents to train.csv and test.csv in this folder."
    flags.DEFINE_string("export", None, description, values)


def run(values: flags.FlagValues) -> None:
    data = scipy_docstrings()
    texts, labels = np.array(data.documents, object), np.array(data.labels)
    held_out = np.random.default_rng(values.seed).random(len(texts)) < _HELD_OUT_SHARE
    if values.export:
        Path(values.export).mkdir(parents=True, exist_ok=True)
        for name, rows in (("train.csv", ~held_out), ("test.csv", held_out)):
            with Path(values.export, name).open("x", encoding="utf-8-sig", newline="") as file:
                spreadsheet.write(file, {"text": texts[rows], "label": labels[rows]})
        return
    print(f"Which SciPy subpackage is a docstring from? Training on {np.sum(~held_out):,} of them.")
    model = MedLDA(max_df=_MAX_DF, random_state=values.seed, verbose=True)
    model.fit(texts[~held_out], labels[~held_out])

    print("\nEach class's main topics, with their weights in its score:\n")
    common.print_class_topics(model, n_topics=2, n_words=8)
    accuracy = model.score(texts[held_out], labels[held_out])
    print(f"\nHeld-out accuracy: {accuracy:.1%} on {held_out.sum():,} docstrings")
    if values.report:
        test = Dataset(texts[held_out].tolist(), labels[held_out].tolist())
        page.write(Path(values.report), summarise(model, test, "SciPy's docstrings, held out"))
        print(f"\nOpen {values.report} in a browser to read the model.")
    print("\nNext, try a spreadsheet of your own, with columns called text and label:")
    print("\n  medjax train --data=documents.csv --out=model")
