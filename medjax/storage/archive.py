"""A saved model or checkpoint: one zip file of `.npy` arrays and a versioned JSON header.

Nothing in it is executed on loading. It is one file so that it can be replaced in one step.
"""

import json
import zipfile
import zlib
from collections.abc import Container
from pathlib import Path
from typing import Any

import numpy as np

from medjax.paths import remove_dead_drafts, replacing
from medjax.storage.migrations import MIGRATIONS

FORMAT_VERSION = len(MIGRATIONS) + 1
MODEL = "model.npz"
CHECKPOINT = "checkpoint.npz"
_HEADER = "header.json"


def write(path: Path, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """If this fails, a file already at `path` is untouched."""
    text = json.dumps({"format_version": FORMAT_VERSION, **header}, indent=1)
    check_replaceable(path)
    # Checkpoints are written often and soon thrown away, so they are not worth compressing.
    method = zipfile.ZIP_STORED if path.name == CHECKPOINT else zipfile.ZIP_DEFLATED
    with replacing(path) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr(_HEADER, text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def remove(path: Path) -> None:
    """Delete one of our files, and any drafts of it that a killed process left."""
    check_replaceable(path)
    path.unlink(missing_ok=True)
    remove_dead_drafts(path)


def check_replaceable(path: Path) -> None:
    """Refuse to write over a file that has our name but is someone else's."""
    if path.exists() and not (zipfile.is_zipfile(path) and zipfile.Path(path, _HEADER).exists()):
        raise FileExistsError(
            f"{path} exists and is not a medjax {path.stem}; choose another folder"
        )


def read(
    path: Path, only: Container[str] | None = None
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays, or `only` some, brought up to today's format."""
    if not path.is_file():
        raise FileNotFoundError(
            f"{path.parent} holds no {path.name}; give the folder that a {path.stem} was saved to"
        )
    try:
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read(_HEADER))
            is_newer = header["format_version"] > FORMAT_VERSION
            arrays = {
                name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
                if name != _HEADER and not is_newer and (only is None or name[:-4] in only)
            }
        for migrate in MIGRATIONS[max(header["format_version"], 1) - 1 :]:
            migrate(header, arrays)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged or is not a medjax {path.stem} ({error})") from None
    if is_newer:
        raise ValueError(
            f"{path} has format version {header['format_version']}, and this medjax reads up to "
            f"{FORMAT_VERSION}; upgrade medjax"
        )
    return header, arrays
