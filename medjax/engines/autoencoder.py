"""One variational auto-encoder of word counts, for `engines.descent`.

An encoder gives each document a Gaussian. A draw h from it becomes a code θ, from which a decoder
predicts the words: as a mixture Σ_k θ_k φ_k, or as a product softmax(θW + b). A `Design` chooses
each part, and any terms that the model adds to the loss.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.draws import uniform
from medjax.arrays.indexing import take
from medjax.arrays.naming import saved_as
from medjax.engines.descent import LossContext
from medjax.engines.minibatches import Minibatch
from medjax.networks import gaussians, latents, layers, softmax, topics
from medjax.networks.encoder import Encoder
from medjax.networks.gaussians import Gaussian
from medjax.networks.layers import Moments

_HIDDEN_SHARE = 0.5  # of the documents, whose labels and covariates the encoder is not shown
_BACKGROUND_SHARE = 0.01  # of a sparse mixture, so that no word is impossible
_VARIANCE_FLOOR = 1e-3  # of the product's batch norm
_GAIN = 3  # of its weights once that has faded. A larger one fits better, but is less coherent.
_BOUND_SAMPLES = 4


type Numbers = Mapping[str, ArrayLike]  # a model's settings by name, and `n_docs`


class LossTerm(NamedTuple):
    """Something that a model adds to the loss.

    Attributes:
        name: its key in `Weights.terms`, and so in a file.
        loss: gives what to add, and the next buffers.
        build: gives its own weights, if it has any, and the first buffers.
        prune: changes a product decoder's tables, outside training.
    """

    name: str
    loss: Callable[[Forward, Buffers], tuple[ArrayLike, Buffers]]
    build: Callable[[Autoencoder, Numbers, Buffers], tuple[Any, Buffers]] | None = None
    prune: Callable[[jax.Array, Numbers], jax.Array] | None = None


class Design(NamedTuple):
    activation: Callable = jax.nn.tanh
    depth: int = 1  # the encoder's hidden layers
    normalised_heads: bool = False  # batch norm on the Gaussian's mean and log variance
    prior: Callable = gaussians.standard
    divergence: Callable = gaussians.kl
    latent: type[latents.Latent] = latents.Latent
    topics: Callable = topics.Free
    mixture: Callable | None = None  # from the table to φ; None is the product decoder
    normalised_product: bool = False  # batch norm on θW
    penalty: Callable | None = None  # of the topics and the word vectors
    terms: tuple[LossTerm, ...] = ()


class Hyper(NamedTuple):
    alpha: ArrayLike = 1.0
    dropout: ArrayLike = 0.0  # of the hidden units
    code_dropout: ArrayLike = 0.0
    kl_weight: ArrayLike = 1.0
    warm_up: ArrayLike = 0.0  # the epochs over which that weight rises from 0
    penalty: ArrayLike = 0.0
    annealing: ArrayLike = jnp.inf  # the epochs over which the product's batch norm fades


class Constants(NamedTuple):
    hyper: Hyper
    frequencies: Any  # [words], which sum to 1
    vectors: Any = None  # [words, size], of length 1
    numbers: Numbers = {}  # for the design's terms


@saved_as("encoder", "latent", "topics", "background", "effects", "terms")
class Weights(NamedTuple):
    encoder: Encoder
    latent: latents.Latent
    topics: Any
    background: jax.Array  # b, [words]
    effects: jax.Array  # [words, covariates and then their interactions with the topics]
    terms: dict[str, Any]


@saved_as("hidden", "codes", "normalising", "n_active")
class Buffers(NamedTuple):
    hidden: Moments | None  # for batch norm, if the design has it
    codes: Moments | None
    normalising: jax.Array  # how much of the product's batch norm is left
    n_active: jax.Array


class Decoder(NamedTuple):
    table: jax.Array  # [words, inputs]: φ for a mixture
    bias: jax.Array  # [words]: for a mixture, what every document adds


class Forward(NamedTuple):
    """A minibatch's pass through the network, as a `LossTerm` sees it."""

    config: Autoencoder
    weights: Weights
    numbers: Numbers
    batch: Minibatch
    training: bool
    codes: jax.Array  # θ, [rows, topics]
    decoder: Decoder
    likelihood: jax.Array  # the mean over the rows, of its log
    elbo: jax.Array  # likewise


class Autoencoder(NamedTuple):
    """A minibatch's features are its labels (±1, or 0 if unknown), and then centred covariates."""

    design: Design
    n_topics: int
    n_hidden: int
    n_tasks: int = 0
    exclusive: int = False  # whether a document has just one of the tasks' labels
    n_covariates: int = 0
    interactions: int = False

    def build(self, key: jax.Array, constants: Constants) -> tuple[Weights, Buffers]:
        design, n_topics, keys = self.design, self.n_topics, jax.random.split(key, 3)
        n_words, start = len(constants.frequencies), None if design.penalty else constants.vectors
        shape = (n_words, self.n_tasks + self.n_covariates, self.n_hidden, n_topics)
        buffers = Buffers(
            Moments.empty(self.n_hidden) if design.normalised_heads else None,
            Moments.empty(n_topics) if design.normalised_product else None,
            jnp.float32(1),
            jnp.int32(n_topics),
        )
        own = {}
        for term in design.terms:
            if term.build:
                own[term.name], buffers = term.build(self, constants.numbers, buffers)
        weights = Weights(
            Encoder(keys[0], shape, design.depth, design.activation, start),
            design.latent(keys[1], n_topics),
            design.topics(keys[2], n_words, n_topics),
            jnp.log(constants.frequencies),
            jnp.zeros((n_words, self.n_covariates * (1 + self.interactions * n_topics))),
            own,
        )
        return weights, buffers

    def loss(
        self,
        weights: Weights,
        kept: Buffers,
        constants: Constants,
        batch: Minibatch,
        now: LossContext,
    ) -> tuple[jax.Array, Buffers]:
        """Minus the ELBO, with the penalties. In training, batch norm has the batch's moments."""
        design, hyper, buffers = self.design, constants.hyper, kept
        # Prediction has no labels, so the encoder must learn to do without them.
        shown = now.training & (uniform(now.seed, jnp.arange(batch.n_rows), 0) > _HIDDEN_SHARE)
        hidden = weights.encoder.hidden(*batch.pairs, batch.features * shown[:, None])
        if now.training:
            hidden = layers.dropout(now.seed, 1, hidden, hyper.dropout)
            buffers = buffers._replace(hidden=kept.hidden and Moments.of(hidden))
        posterior = weights.encoder.gaussian(hidden, buffers.hidden)
        codes = weights.latent(posterior.draw(now.seed, 2), buffers.n_active)
        if now.training and design.normalised_product:
            codes = layers.dropout(now.seed, 3, codes, hyper.code_dropout)
            fading = jnp.float32(jnp.maximum(1 - now.epoch / hyper.annealing, 0))
            buffers = buffers._replace(codes=Moments.of(codes), normalising=fading)

        decoder = self.decoder(weights, buffers, None if now.training else constants.numbers)
        kl_weight = hyper.kl_weight * jnp.minimum(now.epoch / (hyper.warm_up + 1), 1) ** 2
        fit = self.likelihood(decoder, codes, batch).mean()
        loss = kl_weight * design.divergence(posterior, self.prior(hyper.alpha)).mean() - fit
        forward = Forward(
            self, weights, constants.numbers, batch, now.training, codes, decoder, fit, -loss
        )
        if design.penalty:
            loss += hyper.penalty * design.penalty(weights.topics, constants.vectors)
        for term in design.terms:
            addend, buffers = term.loss(forward, buffers)
            loss += addend
        pairs = zip(kept[:2], buffers[:2], strict=True)
        hidden_moments, code_moments = (old and new and old.toward(new) for old, new in pairs)
        return loss, buffers._replace(hidden=hidden_moments, codes=code_moments)

    def outline(self, n_words: int, numbers: Numbers) -> tuple[Weights, Buffers]:
        """The shapes of what `build` returns."""
        constants = Constants(Hyper(), np.ones(n_words), None, numbers)
        return jax.eval_shape(self.build, jax.random.key(0), constants)

    def prior(self, alpha: ArrayLike) -> Gaussian:
        return self.design.prior(jnp.full(self.n_topics, alpha, jnp.float32))

    def posterior(self, weights: Weights, buffers: Buffers, batch: Minibatch) -> Gaussian:
        return weights.encoder.gaussian(
            weights.encoder.hidden(*batch.pairs, batch.features), buffers.hidden
        )

    def encode(self, weights: Weights, buffers: Buffers, batch: Minibatch) -> jax.Array:
        """The codes at the posterior's mean, and beside them the weights that stand for them."""
        codes = weights.latent(self.posterior(weights, buffers, batch).mean, buffers.n_active)
        return jnp.hstack([codes, weights.latent.proportions(codes)])

    def complete(self, decoder: Decoder, batch: Minibatch) -> jax.Array:
        """The likelihood, as a column, of documents whose features open with their codes."""
        codes, features = jnp.split(batch.features, [self.n_topics], axis=1)
        return self.likelihood(decoder, codes, batch._replace(features=features))[:, None]

    def bound(
        self,
        weights: Weights,
        buffers: Buffers,
        decoder: Decoder,
        prior: Gaussian,
        batch: Minibatch,
    ) -> jax.Array:
        """Each document's ELBO, as a column, whatever loss trained it."""
        posterior = self.posterior(weights, buffers, batch)
        seed = batch.pairs.words.sum(dtype=jnp.uint32).repeat(2)  # Batches need their own noise.

        def sample(stream: jax.Array) -> jax.Array:
            codes = weights.latent(posterior.draw(seed, stream), buffers.n_active)
            return self.likelihood(decoder, codes, batch)

        fit = lax.map(sample, jnp.arange(_BOUND_SAMPLES)).mean(axis=0)
        return (fit - gaussians.kl(posterior, prior))[:, None]

    def decoder(
        self, weights: Weights, buffers: Buffers, numbers: Numbers | None = None
    ) -> Decoder:
        """What all the documents share. Given their `numbers`, the terms may prune it."""
        table, effects, bias = weights.topics(), weights.effects, weights.background
        if self.design.mixture:
            share = _BACKGROUND_SHARE * (self.design.mixture is topics.sparse_topics)
            return Decoder(self.design.mixture(table, bias), share * jax.nn.softmax(bias))
        for term in self.design.terms:
            if term.prune and numbers is not None:
                table, effects = term.prune(table, numbers), term.prune(effects, numbers)
        if buffers.codes:
            variances = buffers.codes.variances(table) + _VARIANCE_FLOOR
            table *= _GAIN * (_GAIN**2 * variances[:, None]) ** (-buffers.normalising / 2)
            bias -= buffers.normalising * (table * buffers.codes.mean).sum(axis=1)
        return Decoder(jnp.hstack([table, effects]), bias)

    def likelihood(self, decoder: Decoder, codes: jax.Array, batch: Minibatch) -> jax.Array:
        """Each document's Σ_w x_w log p_w."""
        words, counts, _ = batch.pairs
        if self.design.mixture:  # Only the documents' own words are needed.
            fit = (take(decoder.table, words) * batch.by_pair(codes)).sum(axis=-1)
            fit = fit * (1 - decoder.bias.sum()) + take(decoder.bias, words)
            return batch.by_row(counts * jnp.log(fit + 1e-12))
        covariates = batch.features[:, self.n_tasks :]
        inputs = [codes, covariates]
        if self.interactions:
            inputs.append((covariates[:, :, None] * codes[:, None]).reshape(len(codes), -1))
        inputs.append(jnp.ones((len(codes), 1)))
        return softmax.log_likelihood(jnp.hstack(inputs), jnp.column_stack(decoder), *batch.pairs)
