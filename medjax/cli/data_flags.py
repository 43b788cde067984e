"""The flags that say what to read, and how."""

import glob
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from absl import flags

from medjax.arrays.processes import ProcessGroup
from medjax.cli import processes
from medjax.cli.arguments import define_path
from medjax.data.dataset import Dataset, Layout, ReadOptions
from medjax.data.files import read_dataset
from medjax.data.files.formats import FORMATS
from medjax.data.files.streaming import read_in_parts

_log = logging.getLogger("medjax")
_STRINGS = {
    "encoding": "The text encoding, if it is not recognised.",
    "separator": "What is between the cells of a row: one character, or tab.",
    "header": "The number of the line that holds the columns' names, or none.",
    "sheet": "The sheet of a workbook.",
    "id_column": "The name or number of the column of ids.",
    "label_separator": "What is between several labels in a cell, or none.",
}


def define(values: flags.FlagValues, required: bool = True) -> None:
    description = "A table or file of documents, a pattern of such, or a folder."
    define_path(values, "data", description, required, several=True)
    flags.DEFINE_enum("format", None, list(FORMATS), "If the name does not show it.", values)
    flags.DEFINE_list("text_column", None, "Names or numbers of the columns of text.", values)
    description = "The name or number of the column of labels; or several, each of 0 and 1."
    flags.DEFINE_multi_string("label_column", None, description, values)
    for name, description in _STRINGS.items():
        flags.DEFINE_string(name, None, description, values)
    flags.DEFINE_enum("decimal", None, ["point", "comma"], "Whether 1.200 is 1.2 or 1200.", values)
    description = "The number that a LIBSVM file gives to the first word, 0 or 1."
    flags.DEFINE_integer("first_index", None, description, 0, 1, values)
    define_path(values, "labels_file", "A file with a label for each document, one a line.")
    define_path(values, "vocabulary_file", "For a file of counts, its words, one a line.")


def options(values: flags.FlagValues, split_labels: bool = True) -> ReadOptions:
    """Labels that no classifier will use are not worth a question about how to split them."""
    names = set(ReadOptions._fields) - {"covariate_columns"}
    given = ReadOptions(**{name: values[name].value for name in names})
    return given if split_labels else given._replace(label_separator="none")


def read(
    patterns: Sequence[str],
    options: ReadOptions,
    group: ProcessGroup = ProcessGroup(),
    **purpose: Any,
) -> Dataset:
    """Read this process's part of the files, and say how. `purpose` goes to `read_dataset`."""
    files = matches(patterns)
    is_shared = len(files) < group.size
    own = files if is_shared else _own_files(files, group)
    data = read_dataset(own, options, group=group, **purpose)
    n_docs, name = len(data.labels), own[0] if len(own) == 1 else ", ".join(patterns)
    _log.info("%s: %s documents; %s", name, f"{n_docs:,}", "; ".join(data.source))
    if (n_empty := data.row_numbers[-1] - n_docs) > 0:
        _log.info("%s rows with no document are left out, but keep their numbers", f"{n_empty:,}")
    return processes.own_rows(data, group) if is_shared else data


def read_stream(values: flags.FlagValues) -> Iterator[Dataset]:
    """The parts of --data. Later files are read by the columns of the first."""
    first = None
    for file in matches(values.data):
        for part in read_in_parts(Path(file), options(values), first or Layout()):
            first = first or part.layout
            yield part


def matches(patterns: Sequence[str]) -> list[str]:
    """Each file once. A name that matches nothing is left for the reader to refuse."""
    found = ([x] if os.path.exists(x) else sorted(glob.glob(x)) or [x] for x in patterns)
    return list({os.path.abspath(file): file for files in found for file in files}.values())


def _own_files(files: list[str], group: ProcessGroup) -> list[str]:
    """The largest first, each goes to the process that has least."""
    if group.size == 1:
        return files
    loads, own = [0] * group.size, []
    for file in sorted(files, key=os.path.getsize, reverse=True):
        lightest = loads.index(min(loads))
        loads[lightest] += os.path.getsize(file) + 1
        own += [file] * (lightest == group.rank)
    return sorted(own)
