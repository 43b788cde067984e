"""Train on SciPy's docstrings, offline, and show what was learnt."""

from pathlib import Path

import numpy as np
from absl import flags

from medjax.catalog.medlda import MedLDA
from medjax.cli import common
from medjax.cli.arguments import define_path
from medjax.data.dataset import Dataset
from medjax.data.docstrings import scipy_docstrings
from medjax.data.files.writing import csv_bytes
from medjax.paths import write_files
from medjax.report import page
from medjax.report.summary import summarise

_HELD_OUT_SHARE = 0.2
_MAX_DF = 0.12  # Drops the boilerplate of docstrings: "parameters", "optional", "array".


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_integer("seed", 0, "Fixes the split and the result.", 0, 2**32 - 1, values)
    define_path(values, "report", "Also write the report to this HTML file.")
    description = "Do not train; write the documents to train.csv and test.csv in this folder."
    define_path(values, "export", description)


def run(values: flags.FlagValues) -> None:
    if values.report:
        page.check_replaceable(Path(values.report))
    data = scipy_docstrings()
    texts, labels = np.array(data.documents, object), np.array(data.labels)
    held_out = np.random.default_rng(values.seed).random(len(texts)) < _HELD_OUT_SHARE
    if values.export:
        files = {
            Path(values.export, name): csv_bytes([("text", texts[rows]), ("label", labels[rows])])
            for name, rows in (("train.csv", ~held_out), ("test.csv", held_out))
        }
        if existing := [path for path in files if path.exists()]:
            raise ValueError(f"{existing[0]} exists; choose another --export, or delete it")
        write_files(files)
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
