"""Topic models in JAX. MedLDA learns readable topics and a max-margin classifier together."""

from medjax.analysis.doubts import audit
from medjax.analysis.plots import plot_confusion, plot_effects, plot_map, plot_over_time, plot_words
from medjax.analysis.shares import effects, prevalence
from medjax.catalog.autoencoders import *
from medjax.catalog.correlated import *
from medjax.catalog.embedded import *
from medjax.catalog.lda import *
from medjax.catalog.medlda import *
from medjax.catalog.mixtures import *
from medjax.catalog.online_lda import *
from medjax.catalog.relatives import *
from medjax.catalog.scholar import *
from medjax.catalog.sparse import *
from medjax.data.dataset import WordCounts
from medjax.data.docstrings import demo_corpus
from medjax.estimators import MODELS, load
from medjax.estimators.assessment import assess, from_topic_word
from medjax.estimators.base import TopicModel
from medjax.estimators.inputs import Covariates, Sentences, TokenSequences, WordVectors
from medjax.estimators.regularized import RegularizedLDA
from medjax.estimators.settings import setting
from medjax.estimators.supervised import Classifier, Regressor
from medjax.storage.checkpoint import Checkpoint

__all__ = [
    "Checkpoint",
    "Classifier",
    "Covariates",
    "Regressor",
    "RegularizedLDA",
    "Sentences",
    "TokenSequences",
    "TopicModel",
    "WordCounts",
    "WordVectors",
    "assess",
    "audit",
    "demo_corpus",
    "effects",
    "from_topic_word",
    "load",
    "plot_confusion",
    "plot_effects",
    "plot_map",
    "plot_over_time",
    "plot_words",
    "prevalence",
    "setting",
]
__all__ += [model.__name__ for model in MODELS.values() if model.family.program]
__version__ = "0.7.0"
