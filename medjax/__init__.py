"""Topic models in JAX. MedLDA learns readable topics and a max-margin classifier together."""

from medjax.data.dataset import WordCounts
from medjax.estimators import load
from medjax.estimators.assessment import assess, from_topic_word
from medjax.estimators.autoencoders import GSB, GSM, NSMTM, NTMR, NVDM, NVLDA, RSB, ProdLDA
from medjax.estimators.classifier import Classifier
from medjax.estimators.correlated import CorrelatedTopicModel
from medjax.estimators.embedded import NSTC, NTM
from medjax.estimators.lda import LDA, SeededLDA, SparseLDA
from medjax.estimators.medlda import CrammerSingerMedLDA, LogisticLDA, MedLDA, MedLDARegressor
from medjax.estimators.mixtures import BTM, DMM, OnlineBTM
from medjax.estimators.online_lda import OnlineLDA
from medjax.estimators.regressor import Regressor
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.relatives import (
    SLDA,
    DiscLDA,
    GibbsMedLDA,
    GibbsMedLDARegressor,
    SLDARegressor,
)
from medjax.estimators.scholar import Scholar, UnlabelledScholar
from medjax.estimators.settings import setting
from medjax.estimators.sparse import SAGE, STC, MedSTC
from medjax.storage.checkpoint import Checkpoint

__all__ = [
    "BTM",
    "DMM",
    "GSB",
    "GSM",
    "LDA",
    "NSMTM",
    "NSTC",
    "NTM",
    "NTMR",
    "NVDM",
    "NVLDA",
    "RSB",
    "SAGE",
    "SLDA",
    "STC",
    "Checkpoint",
    "Classifier",
    "CorrelatedTopicModel",
    "CrammerSingerMedLDA",
    "DiscLDA",
    "GibbsMedLDA",
    "GibbsMedLDARegressor",
    "LogisticLDA",
    "MedLDA",
    "MedLDARegressor",
    "MedSTC",
    "OnlineBTM",
    "OnlineLDA",
    "ProdLDA",
    "Regressor",
    "RegularizedLDA",
    "SLDARegressor",
    "Scholar",
    "SeededLDA",
    "SparseLDA",
    "UnlabelledScholar",
    "WordCounts",
    "assess",
    "from_topic_word",
    "load",
    "setting",
]
__version__ = "0.4.0"
