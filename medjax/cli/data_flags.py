"""The flags that say what to read, and how."""

import glob
import itertools
import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from absl import flags

from medjax.cli import processes
from medjax.data.dataset import Dataset, ReadOptions
from medjax.data.files import FORMATS, read_dataset
from medjax.data.files.streaming import read_in_parts
from medjax.team import Team

_log = logging.getLogger("medjax")
_OPTIONS = {
    "encoding": "The text encoding, if not UTF-8, UTF-16, cp1252 or GB18030.",
    "separator": "What is between the cells of a row: one character, or tab.",
    "sheet": "The sheet of a workbook.",
    "label_column": "The name or number of the column of labels.",
    "id_column": "The name or number of the column of ids.",
    "label_separator": "What is between several labels in a cell, or none.",
    "labels_file": "A file with a label for each document, one a line.",
    "vocabulary_file": "For a file of counts, its words, one a line.",
}


def define(values: flags.FlagValues, required: bool = True) -> None:
    description = "A table or file of documents, a pattern of such, or a folder of classes."
    flags.DEFINE_string(
        "data", None, "Required. " * required + description, values, required=required
    )
    flags.DEFINE_enum("format", None, list(FORMATS), "If the name does not show it.", values)
    flags.DEFINE_list("text_column", None, "Names or numbers of the columns of text.", values)
    for name, description in _OPTIONS.items():
        flags.DEFINE_string(name, None, description, values)


def read(
    values: flags.FlagValues,
    path: str | None = None,
    need_labels: bool = False,
    classes: Collection[str] | None = None,
    team: Team = Team(),
    **overrides: Any,
) -> Dataset:
    """Read this process's part of `path`, by default --data, and say how it was read."""
    path = path or values.data
    options = _options(values)._replace(**overrides)
    files = _matches(path)
    shared = len(files) < team.size
    parts = []
    for file in files if shared else _own_files(files, team):
        parts.append(read_dataset(file, options, need_labels, classes))
        size, source = len(parts[-1].labels), "; ".join(parts[-1].source)
        _log.info("%s: %s documents; %s", file, f"{size:,}", source)
    data = parts[0] if len(files) == 1 else _joined(parts)
    return processes.own_rows(data, team) if shared else data


def read_texts_in_parts(values: flags.FlagValues) -> Iterator[list[str]]:
    for file in _matches(values.data):
        yield from read_in_parts(Path(file), _options(values))


def _options(values: flags.FlagValues) -> ReadOptions:
    return ReadOptions(**{x: values[x].value for x in ("format", "text_column", *_OPTIONS)})


def _matches(pattern: str) -> list[str]:
    """A name that matches nothing is left for the reader to refuse."""
    return [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern)) or [pattern]


def _own_files(files: list[str], team: Team) -> list[str]:
    """The largest first, each goes to the process that has least."""
    loads, own = [0] * team.size, []
    for file in sorted(files, key=os.path.getsize, reverse=True):
        lightest = loads.index(min(loads))
        loads[lightest] += os.path.getsize(file) + 1
        own += [file] * (lightest == team.rank)
    return sorted(own)


def _joined(parts: list[Dataset]) -> Dataset:
    if any(part.texts is None for part in parts):
        raise ValueError("a pattern must match files of text; join files of counts into one")
    texts = [text for part in parts for text in part.documents]
    labels = [label for part in parts for label in part.labels]
    ids = [name for part in parts for name in part.ids or ()]
    columns = zip(*(part.covariates.values() for part in parts), strict=True)
    cells = (list(itertools.chain(*each)) for each in columns)
    covariates = dict(zip(parts[0].covariates, cells, strict=True))
    whole_ids = ids if len(ids) == len(texts) else None
    return Dataset(texts, labels, whole_ids, parts[0].source, covariates)
