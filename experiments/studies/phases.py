"""`models.lda`'s `init` and `step`, with each phase compiled and timed apart."""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from medjax.corpus import Corpus
from medjax.models import lda
from medjax.regularizers.base import Regularizer

_programs: dict[Any, Any] = {}
_describe = jax.jit(lda.describe, static_argnums=3)


class TimedPhases:
    """Times run to the end of the work on the device, and leave out compiling."""

    compiling = 0.0
    elapsed = 0.0

    def init(self, key: jax.Array, *arguments: Any) -> lda.State:
        state, self.elapsed = self._time(lda.init, key, *arguments[:-1], config=arguments[-1])
        return state

    def step(
        self,
        key: jax.Array,
        state: lda.State,
        corpus: Corpus,
        regularizer: Regularizer,
        hyper: lda.Hyper,
        config: lda.Config,
    ) -> tuple[lda.State, tuple[dict[str, float], lda.Info]]:
        """Under the keys that `lda.step` gives its phases."""
        topics_key, update_key = jax.random.split(key)
        _, weighing = self._time(_weigh_all, corpus, regularizer, state, config=config)
        (state, sweep), sweeping = self._time(
            lda.update_topics,
            topics_key,
            state,
            corpus,
            regularizer,
            hyper,
            config=config,
            donate=1,
        )
        (state, report), fitting = self._time(
            _update, update_key, state, corpus, regularizer, config=config, donate=1
        )
        self.elapsed += sweeping + fitting
        # A sweep weighs each block as it reaches it, so that time is taken apart and off.
        times = {"sampler": sweeping - weighing, "classifier": fitting, "preprocessing": weighing}
        info = _describe(state, corpus, hyper, config, sweep, report)
        return state, ({"seconds": self.elapsed} | times, info)

    def _time(
        self, function: Callable, *arguments: Any, config: lda.Config, donate: Any = ()
    ) -> tuple[Any, float]:
        leaves, structure = jax.tree.flatten(jax.block_until_ready(arguments))
        signature = (function, config, structure, *map(jax.typeof, leaves))
        if signature not in _programs:
            start = time.perf_counter()
            jitted = jax.jit(function, static_argnames="config", donate_argnums=donate)
            _programs[signature] = jitted.lower(*arguments, config=config).compile()
            self.compiling += time.perf_counter() - start
        start = time.perf_counter()
        result = jax.block_until_ready(_programs[signature](*arguments))
        return result, time.perf_counter() - start


def _weigh_all(
    corpus: Corpus, regularizer: Regularizer, state: lda.State, config: lda.Config
) -> Any:
    def weigh(block: jax.Array, _: jax.Array) -> jax.Array:
        return lda.doc_weights(state, corpus, regularizer, corpus.block_docs[block])

    empty = jnp.zeros((corpus.block_docs.shape[1], config.n_topics), jnp.float32)
    return jax.lax.fori_loop(0, corpus.real_blocks, weigh, empty)


def _update(*arguments: Any, config: lda.Config) -> Any:
    return lda.update_regularizer(*arguments)
