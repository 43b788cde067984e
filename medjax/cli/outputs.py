"""Where a command's table or plot goes. No file is replaced unasked, and no input at all."""

import importlib.util
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from medjax.cli import data_flags
from medjax.cli.arguments import define_path
from medjax.data.dataset import Dataset
from medjax.data.files import writing
from medjax.paths import replacing

_PICTURES = (".png", ".svg", ".pdf")
_log = logging.getLogger("medjax")


def define(values: flags.FlagValues, holding: str) -> None:
    define_path(values, "out", f"A file for {holding}: {', '.join(writing.SUFFIXES)}.")
    flags.DEFINE_bool("overwrite", False, "Replace a file that is at --out.", values)


def check_table(values: flags.FlagValues) -> None:
    if not values.out:
        return
    writing.check_format(out := Path(values.out))
    sources = filter(os.path.exists, data_flags.matches(values.data or ()))
    if out.exists() and any(map(out.samefile, sources)):
        raise ValueError(f"{out} is the file being read; choose another --out")
    if out.exists() and not values.overwrite:
        raise ValueError(f"{out} exists; choose another --out, or add --overwrite")


def write_table(
    values: flags.FlagValues, columns: writing.Columns, data: Dataset | None = None
) -> None:
    """To --out, or else as CSV on stdout. Semicolons in `data` mean that Excel expects them."""
    if values.out:
        writing.write_table(
            Path(values.out), columns, ";" if data and data.separator == ";" else ","
        )
        _log.info("wrote %s", values.out)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(newline="")  # The csv module ends its own lines.
    writing.write_csv(sys.stdout, columns)


def row_names(data: Dataset, rows: Sequence[int] | np.ndarray) -> dict[str, list[Any]]:
    """A column by which to find these documents in their file."""
    names = data.ids or data.row_numbers
    return {"id" if data.ids else "row": [names[row] for row in rows]}


def rounded(column: Any, digits: int = 4) -> Any:
    """To so many significant digits, if it is an array of fractions."""
    if not (isinstance(column, np.ndarray) and column.dtype.kind == "f"):
        return column
    return [float(f"{value:.{digits}g}") for value in column.tolist()]


def check_plot(path: Path, flag: str, overwrite: bool = False) -> None:
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError("plots need matplotlib; install medjax[plot]")
    if path.suffix.lower() not in _PICTURES or not path.parent.is_dir():
        raise ValueError(f"{flag} must be a .png, .svg or .pdf file in a folder that exists")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists; choose another {flag}, or delete it")


def write_plot(path: Path, figure: Any) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)
