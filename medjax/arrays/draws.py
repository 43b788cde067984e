"""Random draws that fuse into the samplers' kernels.

`jax.random.uniform` costs more on a CPU than the rest of a token's update. So a JAX key gives one
64-bit seed, and each draw is a keyed hash of its token and its *stream*, the number of its use.
A draw therefore does not depend on how the tokens are chunked.
"""

from collections.abc import Sequence
from itertools import accumulate

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

_GOLDEN_RATIO = np.uint32(0x9E3779B9)


def make_seeds(key: jax.Array, count: int) -> jax.Array:
    """Consume a key to make `count` independent seeds."""
    return jax.random.bits(key, (count, 2), jnp.uint32)


def uniform(seed: jax.Array, tokens: jax.Array, stream: ArrayLike) -> jax.Array:
    """A float32 strictly between 0 and 1 for each token."""
    stream_seed = seed[1] + jnp.asarray(stream).astype(jnp.uint32) * _GOLDEN_RATIO
    bits = _mix(_mix(tokens.astype(jnp.uint32) + seed[0]) ^ stream_seed)
    return ((bits >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-23


def exponential(seed: jax.Array, tokens: jax.Array, stream: ArrayLike) -> jax.Array:
    return -jnp.log(uniform(seed, tokens, stream))


def normal(seed: jax.Array, tokens: jax.Array, stream: ArrayLike) -> jax.Array:
    return 2**0.5 * jax.lax.erf_inv(2 * uniform(seed, tokens, stream) - 1)


def gamma(seed: jax.Array, shapes: jax.Array) -> jax.Array:
    """A row of draws for shapes of 1 or more, by Marsaglia and Tsang's method.

    All 10 tries fail less than once in 10¹³, and without a loop it compiles far sooner than JAX's.
    """
    slots, centre = jnp.arange(10 * len(shapes)).reshape(10, -1), shapes - 1 / 3
    noise = normal(seed, slots, 0)
    step = jnp.maximum(noise * jax.lax.rsqrt(9 * centre), -1)
    log_ratio = noise**2 / 2 + centre * (3 * jnp.log1p(step) - step * (3 + step * (3 + step)))
    first = (exponential(seed, slots, 1) > -log_ratio).argmax(axis=0)
    return centre * (1 + step[first, jnp.arange(len(shapes))]) ** 3


def pick(
    weights: Sequence[jax.Array], fraction: jax.Array, options: Sequence[ArrayLike] | None = None
) -> tuple[jax.Array, jax.Array]:
    """Choose among a few arrays of weights, element by element; return the choice and the total.

    The choice is one of `options`, which are 0, 1, 2... by default. The sum is unrolled so that it
    vectorises across elements. For `fraction` in (0, 1] a weight of 0 is never chosen, unless all
    are 0.
    """
    *partial_sums, total = accumulate(weights)
    first, *later = options or range(len(weights))
    target = fraction * total
    choice = jnp.full(target.shape, first, jnp.int32)
    for partial_sum, option in zip(partial_sums, later, strict=True):
        choice = jnp.where(partial_sum < target, option, choice)
    return choice, total


def _mix(bits: jax.Array) -> jax.Array:
    """MurmurHash3's 32-bit finaliser: a bijection in which each input bit flips half the output."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
