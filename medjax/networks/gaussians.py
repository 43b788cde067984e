"""Diagonal Gaussian priors, and how far a posterior is from one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from medjax.networks.layers import noise_like


class Gaussian(NamedTuple):
    mean: jax.Array
    log_variance: jax.Array

    @property
    def spread(self) -> jax.Array:
        return jnp.exp(self.log_variance / 2)

    def draw(self, seed: jax.Array, stream: ArrayLike) -> jax.Array:
        return self.mean + self.spread * noise_like(seed, stream, self.mean)


def standard(alpha: jax.Array) -> Gaussian:
    return Gaussian(jnp.zeros_like(alpha), jnp.zeros_like(alpha))


def laplace_dirichlet(alpha: jax.Array) -> Gaussian:
    """The Gaussian whose softmax is near Dir(α) (Hennig et al. 2012)."""
    size, logs = max(len(alpha), 2), jnp.log(alpha)
    return Gaussian(
        logs - logs.mean(), jnp.log((1 - 2 / size) / alpha + (1 / alpha).sum() / size**2)
    )


def kl(posterior: Gaussian, prior: Gaussian) -> jax.Array:
    log_ratio = posterior.log_variance - prior.log_variance
    distance = ((posterior.mean - prior.mean) / prior.spread) ** 2
    return (jnp.expm1(log_ratio) - log_ratio + distance).sum(axis=-1) / 2


def wasserstein(posterior: Gaussian, prior: Gaussian) -> jax.Array:
    """The squared 2-Wasserstein distance."""
    return ((posterior.mean - prior.mean) ** 2 + (posterior.spread - prior.spread) ** 2).sum(
        axis=-1
    )
