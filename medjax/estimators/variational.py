"""The base of the variational auto-encoders: their fit, their codes and their two perplexities."""

from functools import partial
from typing import Any, Self

import jax
import numpy as np
from scipy import sparse

from medjax.data.documents import Counted, Vocabulary
from medjax.estimators.neural import Neural, as_proportions, leaning
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting
from medjax.metrics.topics import halves
from medjax.storage import parts
from medjax.storage.checkpoint import Checkpoint
lazy from medjax.engines import autoencoder
lazy from medjax.models.autoencoders import DESIGNS


class Autoencoder(Neural):
    """A subclass's `name` picks its design, and its settings fill `Hyper` by their names."""

    hidden_size: int | None = setting("The units of an encoder's layer.", kind=int, high=10_000)
    dropout: float | None = setting("The share of them that training drops.", low=0, high=0.95)
    kl_weight: float | None = setting("The weight of the prior; 1 gives the ELBO.", low=0)
    warm_up: int | None = setting("The epochs over which that weight rises.", kind=int, low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {
            "hidden_size": 100,
            "dropout": 0,
            "kl_weight": 1,
            "warm_up": lambda s: min(s.n_iter // 4, 5),
        }

    def design(self, settings: Settings) -> Any:
        return DESIGNS[self.name]

    def fit_prepared(self, data: TrainingSet, checkpoint: Checkpoint | None = None) -> Self:
        s, totals = data.settings, data.counts.sum(axis=0)[data.vocabulary.seen]
        shape, features = self._side_information(data)
        frequencies = (totals / totals.sum()).astype(np.float32)
        constants = autoencoder.Constants(
            self._hyper(data), frequencies, self._network_vectors(data)
        )
        warm_up = max(s.warm_up + 1, getattr(s, "annealing", 0))
        config = self._config(s, shape)
        network = self._descend(data, checkpoint, config, constants, warm_up, features)
        table = np.asarray(_call(config, "decoder", *network, getattr(s, "sparsity", 0.0)).table)
        phi = (
            table[:, : s.n_topics]
            if config.design.mixture
            else leaning(table[:, : s.n_topics], data)
        )
        phi = phi * (np.arange(s.n_topics) < network[1].n_active)
        self._publish_topics(data, phi, shape=np.array(shape, int), **parts.pack_state(network))
        return self

    def codes(self, x: Any) -> np.ndarray:
        """What the decoder reads, from the mean of each document's Gaussian."""
        return self._encoded(self.count(x).counts)[0]

    def perplexity_bound(self, x: Any) -> float:
        """exp(-Σ ELBO / tokens), on whole documents. It is not comparable with `perplexity`."""
        counts, (config, *network) = self.count(x).counts, self._restored()
        prior = config.prior(getattr(self.settings_, "alpha", 1))
        function = partial(_call, config, "bound", *network, prior)
        bounds = self._map(function, counts, 1, self._features(counts))[np.diff(counts.indptr) > 0]
        return float(np.exp(-bounds.sum(dtype=float) / counts.sum())) if counts.nnz else np.nan

    @property
    def deviations_(self) -> np.ndarray:
        """W, [topics, words], of a product decoder: what a topic adds to each word's log weight."""
        if self._restored()[0].design.mixture:
            raise AttributeError("a mixture has no deviations_")
        rows = np.zeros((self.settings_.n_topics, self.n_features_in_), np.float32)
        rows[:, self.vocabulary_.seen] = np.asarray(self._restored()[3].table).T[: len(rows)]
        return rows

    def _side_information(self, data: TrainingSet) -> tuple[tuple, np.ndarray | None]:
        """The last fields of the config, and each document's features."""
        return (), None

    def _network_vectors(self, data: TrainingSet) -> np.ndarray | None:
        return None

    def _hyper(self, data: TrainingSet) -> Any:
        given = vars(data.settings).keys() & set(autoencoder.Hyper._fields)
        return autoencoder.Hyper(**{name: float(getattr(data.settings, name)) for name in given})

    def _config(self, settings: Settings, shape: Any) -> Any:
        sizes = (settings.n_topics, settings.hidden_size, *map(int, shape))
        return autoencoder.Autoencoder(self.design(settings), *sizes)

    def _width(self, data: TrainingSet) -> int:
        return data.settings.hidden_size + 2 * data.settings.n_topics

    def _set_topics(self, settings: Settings, vocabulary: Vocabulary, word_topic: Any) -> None:
        super()._set_topics(settings, vocabulary, word_topic)
        self._network: tuple[Any, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_network": ()}  # JAX's activations cannot be pickled.

    def _restored(self) -> tuple[Any, ...]:
        """The config, weights, buffers and decoder."""
        if not self._network:
            s, n_words = self.settings_, int(self.vocabulary_.seen.sum())
            config = self._config(s, self.arrays_["shape"])
            network = parts.unpack_state(self.arrays_, config.outline(n_words))
            decoder = _call(config, "decoder", *network, getattr(s, "sparsity", 0.0))
            self._network = (config, *network, decoder)
        return self._network

    def _features(self, counts: sparse.csr_array) -> np.ndarray:
        """With every label and covariate unknown."""
        config = self._restored()[0]
        return np.zeros((counts.shape[0], config.n_tasks + config.n_covariates), np.float32)

    def _encoded(self, counts: sparse.csr_array, features: Any = None) -> list[np.ndarray]:
        """The codes, and the weights that stand for them."""
        config, weights, buffers, _ = self._restored()
        function = partial(_call, config, "encode", weights, buffers)
        features = self._features(counts) if features is None else features
        return np.hsplit(self._map(function, counts, 2 * config.n_topics, features), 2)

    def _proportions(self, counts: sparse.csr_array, steps_short: int = 0) -> np.ndarray:
        return as_proportions(self._encoded(counts)[1], counts)

    def _perplexity(self, counted: Counted) -> float:
        (seen, held), (config, *_, decoder) = halves(counted.counts), self._restored()
        features = np.hstack([self._encoded(seen)[0], self._features(seen)])
        logs = self._map(partial(_call, config, "complete", decoder), held, 1, features)
        return float(np.exp(-logs.sum(dtype=float) / held.sum())) if held.nnz else np.nan

    def _perplexities(self, counted: Counted) -> dict[str, float]:
        return super()._perplexities(counted) | {"perplexity_bound": self.perplexity_bound(counted)}


@partial(jax.jit, static_argnums=(0, 1))
def _call(config: Any, method: str, *arguments: Any) -> Any:
    return getattr(config, method)(*arguments)
