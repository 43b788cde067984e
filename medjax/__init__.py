"""Topic models in JAX. MedLDA learns readable topics and a max-margin classifier together."""

from medjax.data.dataset import WordCounts
from medjax.estimators import load
from medjax.estimators.classifier import Classifier
from medjax.estimators.lda import LDA, SeededLDA, SparseLDA
from medjax.estimators.medlda import CrammerSingerMedLDA, LogisticLDA, MedLDA, MedLDARegressor
from medjax.estimators.regressor import Regressor
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.relatives import (
    SLDA,
    DiscLDA,
    GibbsMedLDA,
    GibbsMedLDARegressor,
    SLDARegressor,
)
from medjax.estimators.settings import setting
from medjax.storage.checkpoint import Checkpoint

__all__ = [
    "LDA",
    "SLDA",
    "Checkpoint",
    "Classifier",
    "CrammerSingerMedLDA",
    "DiscLDA",
    "GibbsMedLDA",
    "GibbsMedLDARegressor",
    "LogisticLDA",
    "MedLDA",
    "MedLDARegressor",
    "Regressor",
    "RegularizedLDA",
    "SLDARegressor",
    "SeededLDA",
    "SparseLDA",
    "WordCounts",
    "load",
    "setting",
]
__version__ = "0.2.0"
