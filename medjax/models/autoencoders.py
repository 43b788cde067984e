"""The variational auto-encoders, each as what it chooses from `engines.autoencoder`."""

import jax

from medjax.engines.autoencoder import Design
from medjax.models import loss_terms
from medjax.networks import gaussians, latents, topics

# Miao et al. 2016
NVDM = Design()

# Ding et al. 2018
NTM_R = NVDM._replace(latent=latents.Rectified, penalty=topics.incoherence)

# Miao et al. 2017
GSM = Design(
    latent=latents.GaussianSoftmax,
    topics=topics.Factored,
    mixture=topics.softmax_topics,
    penalty=topics.sameness,
)
GSB = GSM._replace(latent=latents.Sticks)
RSB = GSM._replace(
    latent=latents.RecurrentSticks, topics=topics.Recurrent, terms=(loss_terms.GROWTH,)
)

# Lin et al. 2019
NSMTM = Design(
    depth=2,
    normalised_heads=True,
    divergence=gaussians.wasserstein,
    latent=latents.GaussianSparsemax,
    topics=topics.Scaled,
    mixture=topics.sparse_topics,
)

# Srivastava and Sutton 2017
NVLDA = Design(
    activation=jax.nn.softplus,
    normalised_heads=True,
    prior=gaussians.laplace_dirichlet,
    latent=latents.Softmax,
    mixture=topics.standardised_topics,
)
PRODLDA = NVLDA._replace(mixture=None, normalised_product=True)

# Card et al. 2018. Its covariates are features of a minibatch.
SCHOLAR = PRODLDA._replace(terms=(loss_terms.LABELS, loss_terms.SPARSE_PRIOR))
