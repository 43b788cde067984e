"""One variational auto-encoder of word counts, for `engines.descent`.

An encoder gives each document a Gaussian. A draw h from it becomes a code θ, from which a decoder
predicts the words: as a mixture Σ_k θ_k φ_k, or as a product softmax(θW + b). A `Design` chooses
each part.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jax.typing import ArrayLike

from medjax.arrays.draws import uniform
from medjax.arrays.indexing import take
from medjax.engines.descent import Moment
from medjax.engines.minibatches import Minibatch
from medjax.networks import gaussians, latents, layers, softmax, topics
from medjax.networks.encoder import Encoder
from medjax.networks.gaussians import Gaussian
from medjax.networks.layers import Moments

_HIDDEN_SHARE = 0.5  # of the documents, whose labels and covariates the encoder is not shown
_NEGLIGIBLE = 0.05  # Under the sparse prior, a smaller weight is 0.
_BACKGROUND_SHARE = 0.01  # of a sparse mixture, so that no word is impossible
_VARIANCE_FLOOR = 1e-3  # of the product's batch norm
_GAIN = 3  # of its weights once that has faded. A larger one fits better, but is less coherent.
_BOUND_SAMPLES = 4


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
    grows: bool = False  # whether training adds topics
    sparse_prior: bool = False  # on the product's weights


class Hyper(NamedTuple):
    alpha: ArrayLike = 1.0
    dropout: ArrayLike = 0.0  # of the hidden units
    code_dropout: ArrayLike = 0.0
    kl_weight: ArrayLike = 1.0
    warm_up: ArrayLike = 0.0  # the epochs over which that weight rises from 0
    penalty: ArrayLike = 0.0
    annealing: ArrayLike = jnp.inf  # the epochs over which the product's batch norm fades
    c: ArrayLike = 0.0  # the weight of the labels
    sparsity: ArrayLike = 0.0  # the sparse prior's weight, for each document
    first_topics: ArrayLike = jnp.inf
    growth_threshold: ArrayLike = jnp.inf


class Constants(NamedTuple):
    hyper: Hyper
    frequencies: Any  # [words], which sum to 1
    vectors: Any = None  # [words, size], of length 1


class Weights(NamedTuple):
    encoder: Encoder
    latent: latents.Latent
    topics: Any
    background: jax.Array  # b, [words]
    effects: jax.Array  # [words, covariates and then their interactions with the topics]
    classifier: jax.Array  # [tasks, topics]


class Buffers(NamedTuple):
    hidden: Moments | None  # for batch norm, if the design has it
    codes: Moments | None
    normalising: jax.Array  # how much of the product's batch norm is left
    n_active: jax.Array


class Decoder(NamedTuple):
    table: jax.Array  # [words, inputs]: φ for a mixture
    bias: jax.Array  # [words]: for a mixture, what every document adds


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
        weights = Weights(
            Encoder(keys[0], shape, design.depth, design.activation, start),
            design.latent(keys[1], n_topics),
            design.topics(keys[2], n_words, n_topics),
            jnp.log(constants.frequencies),
            jnp.zeros((n_words, self.n_covariates * (1 + self.interactions * n_topics))),
            jnp.zeros((self.n_tasks, n_topics)),
        )
        return weights, Buffers(
            Moments.empty(self.n_hidden) if design.normalised_heads else None,
            Moments.empty(n_topics) if design.normalised_product else None,
            jnp.float32(1),
            jnp.minimum(constants.hyper.first_topics, n_topics).astype(jnp.int32),
        )

    def loss(
        self, weights: Weights, kept: Buffers, constants: Constants, batch: Minibatch, now: Moment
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

        decoder = self.decoder(weights, buffers, None if now.training else hyper.sparsity)
        kl_weight = hyper.kl_weight * jnp.minimum(now.epoch / (hyper.warm_up + 1), 1) ** 2
        fit = self.likelihood(decoder, codes, batch).mean()
        loss = kl_weight * design.divergence(posterior, self.prior(hyper.alpha)).mean() - fit
        if now.training and design.grows:
            gain = fit - self.likelihood(decoder, _merged(codes, buffers.n_active), batch).mean()
            grown = buffers.n_active + (gain > hyper.growth_threshold * jnp.abs(loss))
            buffers = buffers._replace(n_active=jnp.minimum(grown, self.n_topics))
        if design.penalty:
            loss += hyper.penalty * design.penalty(weights.topics, constants.vectors)
        if self.n_tasks:
            loss += hyper.c * self._label_loss(weights, codes, batch.features[:, : self.n_tasks])
        if design.sparse_prior:
            loss += hyper.sparsity * (buffers.normalising == 0) * _log_sizes(weights)
        pairs = zip(kept[:2], buffers[:2], strict=True)
        hidden_moments, code_moments = (old and new and old.toward(new) for old, new in pairs)
        return loss, buffers._replace(hidden=hidden_moments, codes=code_moments)

    def outline(self, n_words: int) -> tuple[Weights, Buffers]:
        """The shapes of what `build` returns."""
        return jax.eval_shape(self.build, jax.random.key(0), Constants(Hyper(), np.ones(n_words)))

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

    def label_weights(self, weights: Weights) -> jax.Array:
        """Proportions are small, so their weights must move faster than the rest."""
        return weights.classifier * self.n_topics**0.5

    def decoder(self, weights: Weights, buffers: Buffers, sparsity: Any = None) -> Decoder:
        """What all the documents share. With a `sparsity` over 0, tiny weights become 0."""
        table, effects, bias = weights.topics(), weights.effects, weights.background
        if self.design.mixture:
            share = _BACKGROUND_SHARE * (self.design.mixture is topics.sparse_topics)
            return Decoder(self.design.mixture(table, bias), share * jax.nn.softmax(bias))
        if sparsity is not None:
            least = _NEGLIGIBLE * (sparsity > 0)
            table, effects = (jnp.where(jnp.abs(x) < least, 0, x) for x in (table, effects))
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

    def _label_loss(self, weights: Weights, codes: jax.Array, labels: jax.Array) -> jax.Array:
        scores = codes @ self.label_weights(weights).T
        if self.exclusive:
            return optax.softmax_cross_entropy(scores, labels > 0).mean()
        return (jnp.abs(labels) * jax.nn.softplus(-labels * scores)).sum(axis=1).mean()


def _merged(codes: jax.Array, n_active: jax.Array) -> jax.Array:
    """The proportions with one topic fewer: the last one's share goes to the one before."""
    places = jnp.arange(codes.shape[1]) - (n_active - 1)
    return codes + codes[:, n_active - 1, None] * ((places == -1) * 1 - (places == 0))


def _log_sizes(weights: Weights) -> jax.Array:
    """Its slope is that of Σ ωB² with ω = 1 / 2B² held fixed, which is SAGE's reweighting."""
    tables = (weights.topics(), weights.effects)
    return sum((jnp.log1p((x / _NEGLIGIBLE) ** 2).sum() / 2 for x in tables), jnp.float32(0))
