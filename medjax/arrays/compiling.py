"""`jax.jit` for a process that fits many models, and must not keep all their programs."""

import inspect
import threading
from collections.abc import Callable, Hashable
from functools import update_wrapper, wraps
from typing import Any

import jax

type Function = Callable[..., Any]

MOST_PROGRAMS = 32  # A fit and its predictions take five. Each holds megabytes, and memory maps.

# If set, it is given each function that is about to be jitted and all that shapes its program, and
# returns what to jit in its place. The command line keeps programs between runs this way.
intercept: Callable[[Function, Hashable], Function] | None = None
_lock = threading.Lock()
_programs: dict[Hashable, Function] = {}  # in order of their last use


def named(function: Function, like: Function) -> Function:
    """`function` under the name of another, which its compiled program takes."""
    return update_wrapper(function, like, ("__module__", "__name__", "__qualname__"), ())


def bounded_jit(
    function: Function, static: tuple[int, ...] = (), donated: tuple[int, ...] = ()
) -> Function:
    """Like `jax.jit`, for positional arguments, but only the latest programs of all are kept."""

    def call(*arguments: Any) -> Any:
        fixed = tuple(sorted((place % len(arguments), arguments[place]) for place in static))
        traced = [None if place in dict(fixed) else x for place, x in enumerate(arguments)]
        leaves, structure = jax.tree.flatten(traced)
        signature = fixed, structure, tuple(map(jax.typeof, leaves))
        with _lock:  # Two threads that want one program must get one function, to compile it once.
            key = function, donated, signature
            program = _programs.pop(key, None) or _jit(function, fixed, donated, signature)
            _programs[key] = program
            while len(_programs) > MOST_PROGRAMS:
                del _programs[next(iter(_programs))]
        return program(*traced)

    return wraps(function)(call)


def _jit(
    function: Function,
    fixed: tuple[tuple[int, Any], ...],
    donated: tuple[int, ...],
    signature: Hashable,
) -> Function:
    # JAX keeps a function's programs for as long as the function lives, so each gets a new one.
    def own(*traced: Any) -> Any:
        return function(*(dict(fixed).get(place, x) for place, x in enumerate(traced)))

    program = named(own, function)
    if intercept:
        program = intercept(program, (_name_of(function), signature))
    return jax.jit(program, donate_argnums=donated)


def _name_of(function: Function) -> str:
    """One that may hold values of its own, as a closure does, is named by its address."""
    if inspect.isfunction(function) and "<" not in function.__qualname__:
        return f"{function.__module__}.{function.__qualname__}"
    return f"a function at {id(function):#x}"
