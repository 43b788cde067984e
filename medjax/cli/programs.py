"""Keep traced programs between runs.

JAX's cache spares a program its compiling, but finds it only by tracing it again, which would take
a sixth of a small job.
"""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Hashable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
lazy from jax import export

from medjax.arrays.compiling import Function, named
from medjax.paths import replacing

_TRACED_LIBRARIES = ("jax", "jaxlib", "optax", "equinox", "numpy")


def kept_in(folder: Path, function: Function, signature: Hashable) -> Function:
    """`function`, which is traced only if `folder` lacks it. It must be medjax's own code."""
    description = repr((signature, _surroundings()))
    # An address stands for something that the description does not spell out.
    if " at 0x" in description or jax.device_count() > 1:
        return function
    path = folder / f"traced-{hashlib.sha256(description.encode()).hexdigest()}-cache"

    def call(*arguments: Any) -> Any:
        leaves, inputs = jax.tree.flatten(arguments)
        exported, outputs = _load(path) or _trace(path, function, leaves, inputs)
        return jax.tree.unflatten(outputs, exported.call(*leaves))

    return named(call, function)


def _load(path: Path) -> tuple[export.Exported, Any] | None:
    with contextlib.suppress(Exception):  # Whatever is wrong with an entry, tracing mends it.
        program, outputs = pickle.loads(path.read_bytes())
        return export.deserialize(program), outputs
    return None


def _trace(
    path: Path, function: Function, leaves: list[Any], inputs: Any
) -> tuple[export.Exported, Any]:
    """Also save it. JAX exports flat lists of arrays, so the results' tree is kept beside it."""
    outputs = None

    def flat(*leaves: Any) -> list[Any]:
        nonlocal outputs
        results, outputs = jax.tree.flatten(function(*jax.tree.unflatten(inputs, leaves)))
        return results

    program = export.export(jax.jit(flat))(*map(jax.typeof, leaves)).serialize()
    with contextlib.suppress(OSError), replacing(path) as file:
        pickle.dump((program, outputs), file)
    return export.deserialize(program), outputs  # As a later run will, so that both compile alike.


@cache
def _surroundings() -> tuple[Any, ...]:
    """All else that tracing depends on: our source, the libraries, their flags and the device."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return (
        hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest(),
        [version(name) for name in _TRACED_LIBRARIES],
        sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_"))),
        jax.devices()[0].device_kind,
    )
