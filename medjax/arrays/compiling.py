"""`jax.jit` for a process that fits many models, and must not keep all their programs."""

from collections.abc import Callable, Hashable
from functools import lru_cache, update_wrapper
from typing import Any

import jax

MOST_PROGRAMS = 32  # A fit and its predictions take four. Each holds megabytes, and memory maps.


def bounded_jit(
    function: Callable[..., Any], static: tuple[int, ...] = (), donated: tuple[int, ...] = ()
) -> Callable[..., Any]:
    """Like `jax.jit`, for positional arguments, but only the latest programs of all are kept."""

    def call(*arguments: Any) -> Any:
        places = [place % len(arguments) for place in static]
        leaves = jax.tree.leaves([x for place, x in enumerate(arguments) if place not in places])
        shapes = tuple(getattr(leaf, "shape", ()) for leaf in leaves)
        signature = shapes, tuple(arguments[place] for place in places)
        return _jitted(function, tuple(places), donated, signature)(*arguments)

    return call


@lru_cache(MOST_PROGRAMS)
def _jitted(
    function: Callable[..., Any], static: tuple[int, ...], donated: tuple[int, ...], _: Hashable
) -> Callable[..., Any]:
    # JAX keeps a function's programs for as long as the function lives, so this is a new one.
    own = update_wrapper(lambda *arguments: function(*arguments), function, ["__name__"], [])
    return jax.jit(own, static_argnums=static, donate_argnums=donated)
