"""The variational auto-encoders without labels. `models.autoencoders` has their designs."""

from medjax.estimators import variational
from medjax.estimators.common_settings import ALPHA
from medjax.estimators.fitted import Summary
from medjax.estimators.inputs import WordVectors, vector_coverage
from medjax.estimators.settings import Derived, NewDefault, Settings, setting
from medjax.estimators.variational import Autoencoder, FittedAutoencoder
lazy from medjax.engines.autoencoder import Design
lazy from medjax.models import autoencoders as designs

__all__ = ["GSB", "GSM", "NSMTM", "NTMR", "NVDM", "NVLDA", "RSB", "ProdLDA"]

_PENALTY = setting("λ, the weight of the penalty on the topics.", low=0)
_DECODER = setting(
    "How topics make a document's words: Σ θ_k φ_k, or softmax(θW + b).",
    kind=str,
    choices=("mixture", "product"),
).defaults_to("mixture")
_DIRICHLET = {
    "alpha": ALPHA.defaults_to(0.2),
    "warm_up": variational.SETTINGS["warm_up"].defaults_to(0),
}
PRODLDA_SETTINGS = (
    variational.SETTINGS
    | _DIRICHLET
    | {
        "code_dropout": setting(
            "The share of θ that training drops.", low=0, high=0.95
        ).defaults_to(0)
    }
)


def _with_decoder(design: Design, settings: Settings) -> Design:
    return design._replace(mixture=None) if settings.decoder == "product" else design


class NVDM(Autoencoder):
    """The neural variational document model, which predicts words best and reads worst.

    A document has a signed code h ~ N(0, I), and its words come from softmax(hW + b). An encoder
    infers h, which `codes` gives; `transform` is its softmax.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.NVDM(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> model.codes(texts[:3]).shape
        (3, 20)

    Reference:
        Miao et al. 2016.
    """

    name = "nvdm"

    def design(self, settings: Settings) -> Design:
        return designs.NVDM


class NTMR(Autoencoder):
    """NVDM with rectified codes, and a reward for topics whose words have like vectors.

    The reward is λ Σ_k ‖Xᵀ Ŵ_k‖, for word vectors X and topics Ŵ_k of length 1. Without
    `word_vectors`, it learns them from the corpus.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.NTMR(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> model.deviations_.shape
        (20, 1000)

    Reference:
        Ding et al. 2018.
    """

    name = "ntm_r"
    inputs = (WordVectors,)
    vector_coverage_ = property(vector_coverage)

    # The likelihood grows with a document's length, and the reward with √V.
    penalty = _PENALTY.defaults_to(
        Derived(
            "0.014 N/√V",
            lambda data: 0.014 * data.typical_length / data.vocabulary.seen.sum() ** 0.5,
        )
    )

    def design(self, settings: Settings) -> Design:
        return designs.NTM_R


class GSM(Autoencoder):
    """The Gaussian softmax model: a neural model whose proportions and topics are probabilities.

    θ = softmax(Wh) for h ~ N(0, I). A topic is the softmax of its learnt vector's products with
    the words', and a penalty pushes the topics' vectors apart.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.GSM(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> model.topic_word_.shape
        (20, 1000)

    Reference:
        Miao et al. 2017.
    """

    name = "gsm"

    penalty = _PENALTY.defaults_to(0.1)
    decoder = _DECODER

    def design(self, settings: Settings) -> Design:
        return _with_decoder(designs.GSM, settings)


class GSB(Autoencoder):
    """GSM with proportions that are broken from a stick, which makes them sparser.

    Topic k takes a share sigmoid(Wh)_k of what the topics before it have left.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.GSB(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> model.transform(texts[:3]).shape
        (3, 20)

    Reference:
        Miao et al. 2017.
    """

    name = "gsb"

    penalty = _PENALTY.defaults_to(0.1)
    decoder = _DECODER

    def design(self, settings: Settings) -> Design:
        return _with_decoder(designs.GSB, settings)


class FittedRSB(FittedAutoencoder):
    def summary(self, n_words: int) -> Summary:
        size = f"{(self.sizes > 0).sum():,} topics, of at most {self.settings.n_topics:,}"
        return super().summary(n_words)._replace(size=size)


class RSB(Autoencoder):
    """Recurrent stick breaking: GSB that finds its own number of topics, up to `n_topics`.

    LSTMs give the breaks and the topics' vectors. It adds a topic whenever the last one gains a
    share γ of the loss, and the rest stay empty.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.RSB(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> 5 <= model.n_active_topics_ <= 20
        True

    Reference:
        Miao et al. 2017.
    """

    name = "rsb"
    family = variational.FAMILY._replace(fitted=FittedRSB)

    penalty = _PENALTY.defaults_to(0.1)
    decoder = _DECODER
    first_topics = setting("The topics to grow from.", kind=int, low=2).defaults_to(5)
    growth_threshold = setting(
        "γ: add a topic when the last one gains this share of the loss.", low=0
    ).defaults_to(5e-5)

    @property
    def n_active_topics_(self) -> int:
        """The topics that it grew to. The rest are empty."""
        return int((self.fitted_.sizes > 0).sum())

    def design(self, settings: Settings) -> Design:
        return _with_decoder(designs.RSB, settings)


class NSMTM(Autoencoder):
    """The neural sparsemax topic model, whose proportions and topics have exact zeros.

    Sparsemax takes the place of softmax in both, and a Wasserstein distance that of the KL
    divergence. With `decoder="product"` it is the paper's NSMDM.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.NSMTM(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> bool((model.transform(texts) == 0).any())
        True

    Reference:
        Lin et al. 2019.
    """

    name = "nsmtm"

    decoder = _DECODER
    kl_weight = NewDefault(0.1)
    learning_rate = NewDefault(0.005)

    def design(self, settings: Settings) -> Design:
        return _with_decoder(designs.NSMTM, settings)


class NVLDA(Autoencoder):
    """LDA with a network for inference, so that a new document takes one pass.

    θ = softmax(h), where h has the Gaussian prior that best stands for Dir(α), and words come from
    the mixture Σ θ_k φ_k.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.NVLDA(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> model.perplexity_bound(texts) < 1000
        True

    Reference:
        Srivastava and Sutton 2017.
    """

    name = "nvlda"
    family = variational.FAMILY._replace(settings=variational.SETTINGS | _DIRICHLET)

    def design(self, settings: Settings) -> Design:
        return designs.NVLDA


class ProdLDA(Autoencoder):
    """The neural model to start with, for the most coherent topics.

    It is NVLDA with a product of the topics in place of their mixture: words come from
    softmax(θW + b), so a topic can rule a word out. Its time grows with the vocabulary, so set
    `max_words` unless you need the rare ones.

    Example:
        >>> texts, _ = medjax.demo_corpus()
        >>> model = medjax.ProdLDA(n_topics=20, n_iter=10, max_words=1000).fit(texts)
        >>> len(model.top_words(10))
        20

    Reference:
        Srivastava and Sutton 2017.
    """

    name = "prodlda"
    family = variational.FAMILY._replace(settings=PRODLDA_SETTINGS)

    def design(self, settings: Settings) -> Design:
        return designs.PRODLDA
