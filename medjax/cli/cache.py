"""Keep compiled programs between runs, in a folder that heals and does not grow without end."""

import contextlib
import glob
import os
import re
import warnings
from functools import partial
from pathlib import Path

import jax

from medjax.arrays import compiling
from medjax.cli import programs
from medjax.estimators import MODELS

MAX_BYTES = 2**29
# JAX warns of an entry that was cut short, but never replaces one.
_DAMAGED = r"Error (?:reading|writing) persistent compilation cache entry for '([^']+)'"


def start(has_plugins: bool) -> None:
    """Use our folder, unless the user has set up JAX's cache themselves.

    Call it inside `warnings.catch_warnings`, since it intercepts JAX's warnings of the cache.
    """
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    try:
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        (folder := home / "medjax").mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds code.
    except OSError, RuntimeError:
        return  # With no writable home, each run compiles.
    prune(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    is_ours = all(model.__module__.startswith("medjax.") for model in MODELS.values())
    if is_ours and not has_plugins:  # Only tracing shows whether other code has changed.
        compiling.intercept = partial(programs.kept_in, folder)
    show = warnings.showwarning

    def heal(message: Warning | str, *details: object, **more: object) -> None:
        if damaged := re.match(_DAMAGED, str(message)):
            for entry in folder.glob(f"{glob.escape(damaged[1])}-*"):
                with contextlib.suppress(OSError):
                    entry.unlink()
        else:
            show(message, *details, **more)  # type: ignore[arg-type]

    warnings.showwarning = heal
    warnings.filterwarnings("always", _DAMAGED)


def prune(folder: Path) -> None:
    """Delete the entries that were used longest ago, down to `MAX_BYTES`.

    JAX's own limit would read the whole folder again for each program that it stores.
    """
    with contextlib.suppress(OSError):  # Another run may be pruning too.
        entries = {entry: entry.stat() for entry in folder.glob("*-cache")}
        excess = sum(status.st_size for status in entries.values()) - MAX_BYTES
        for entry in sorted(entries, key=lambda x: max(entries[x].st_atime, entries[x].st_mtime)):
            if excess <= 0:
                break
            excess -= entries[entry].st_size
            entry.unlink()
