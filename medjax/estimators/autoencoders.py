"""The variational auto-encoders without labels. `models.autoencoders` has their designs."""

from typing import Any, ClassVar

import numpy as np

from medjax.estimators.learner import ALPHA
from medjax.estimators.neural import WithVectors
from medjax.estimators.preparation import TrainingSet
from medjax.estimators.settings import Settings, setting
from medjax.estimators.variational import Autoencoder

_PENALTY = "λ, the weight of the penalty on the topics."


class NVDM(Autoencoder):
    """The neural variational document model. `codes` are signed; `transform` is their softmax."""

    name: ClassVar[str] = "nvdm"


class NTMR(WithVectors, Autoencoder):
    """NVDM with rectified codes, and a reward for topics whose words have like vectors."""

    name: ClassVar[str] = "ntm_r"

    penalty: float | None = setting(_PENALTY, low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        """The likelihood grows with a document's length, and the reward with √V."""
        penalty = 0.014 * data.typical_length / data.vocabulary.seen.sum() ** 0.5
        return super().defaults(data) | {"penalty": penalty}

    def _network_vectors(self, data: TrainingSet) -> np.ndarray | None:
        return self._vectors(data)


class _Factored(Autoencoder):
    decoder: str | None = setting(
        "How the topics make a document's words.", kind=str, choices=("mixture", "product")
    )

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"decoder": "mixture"}

    def design(self, settings: Settings) -> Any:
        design = super().design(settings)
        return design._replace(mixture=None) if settings.decoder == "product" else design


class GSM(_Factored):
    """The Gaussian softmax model, with a penalty on topics that are alike."""

    name: ClassVar[str] = "gsm"

    penalty: float | None = setting(_PENALTY, low=0)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"penalty": 0.1}


class GSB(GSM):
    """GSM with proportions that are broken from a stick."""

    name: ClassVar[str] = "gsb"


class RSB(GSM):
    """GSB with LSTMs for the breaks and the topics. It grows, up to `n_topics`."""

    name: ClassVar[str] = "rsb"

    first_topics: int | None = setting("The topics to grow from.", kind=int, low=2)
    growth_threshold: float | None = setting(
        "γ: add a topic when the last one gains this share of the loss.", low=0
    )

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"first_topics": 5, "growth_threshold": 5e-5}

    @property
    def n_active_topics_(self) -> int:
        """The topics that it grew to. The rest are empty."""
        return int(self._restored()[2].n_active)


class NSMTM(_Factored):
    """Sparsemax proportions and topics, under a Wasserstein prior. With a product it is NSMDM."""

    name: ClassVar[str] = "nsmtm"

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"kl_weight": 0.1, "learning_rate": 0.005}


class NVLDA(Autoencoder):
    """LDA, with a network for inference and a Gaussian in place of the Dirichlet."""

    name: ClassVar[str] = "nvlda"

    alpha: float | None = setting(ALPHA)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"alpha": 0.2, "warm_up": 0}


class ProdLDA(NVLDA):
    """NVLDA with a product of the topics in place of their mixture."""

    name: ClassVar[str] = "prodlda"

    code_dropout: float | None = setting("The share of θ that training drops.", low=0, high=0.95)

    def defaults(self, data: TrainingSet) -> dict[str, Any]:
        return super().defaults(data) | {"code_dropout": 0}
