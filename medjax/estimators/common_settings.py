"""The settings that many models share, each described once."""

from medjax.corpus import round_up
from medjax.estimators.settings import Derived, python_only, setting
from medjax.estimators.training_set import TrainingSet

ALPHA = setting("α, the Dirichlet prior on a document's topics. A smaller one gives it fewer.")
BETA = setting("β, the Dirichlet prior on a topic's words. A smaller one gives it fewer.")
INFERENCE_STEPS = setting("The steps of inference on a new document.", kind=int)
BATCH_SIZE = setting("About how many documents make one update.", kind=int)
C = setting("The weight of the labels' loss, against the likelihood of the words.")
MARGIN = setting("ℓ, the score that each training label should reach.")
TUBE = setting("ε, the error that costs nothing, in standard deviations of the labels.", low=0)
LABEL_START = setting("How much of a document starts in its own class's topics.", low=0, high=1)
TIE = setting("γ, the weight that holds each word's code near its document's.")
WORD_PENALTY = setting("ρ, the strength of the L1 penalty on each word's code.", low=0)


def topics_for(data: TrainingSet, most: int = 100) -> int:
    """About one for each 1,000 tokens, and at least 10."""
    return max(min(round_up(data.n_tokens // 1000), most), 10)


def topics_up_to(most: int) -> Derived:
    return Derived(f"one for each 1,000 tokens, from 10 to {most}", lambda x: topics_for(x, most))


SIZES = {
    "n_topics": setting("K, the number of topics.", kind=int).defaults_to(topics_up_to(100)),
    "n_iter": setting("The passes over the corpus.", kind=int).defaults_to(100),
}
WORDS = {
    "stop_words": python_only(
        "Words to drop from raw text, in place of the built-in lists.", kind=list
    ),
    "extra_stop_words": python_only("Words to drop as well as those.", kind=list),
    "tokenizer": python_only("Your own function from a text to its words. It is never saved."),
    "token_pattern": setting(
        "A regular expression for a word, in place of the built-in rules.", kind=str, recorded=False
    ),
    "phrases": setting("Also count phrases of two words.", kind=bool, recorded=False).defaults_to(
        False
    ),
    "characters": setting(
        "Also count the characters of scripts without spaces.", kind=bool, recorded=False
    ).defaults_to(False),
    "min_df": setting(
        "Drop words in fewer documents than this; by default 1, or 2 from 250,000 tokens of text "
        "(50,000 for the auto-encoders).",
        kind=int,
        recorded=False,
    ),
    "max_df": setting(
        "Drop words in a larger share of the documents than this.", low=0, high=1, recorded=False
    ),
    "max_words": setting(
        "Keep only this many words, those in most documents.", kind=int, recorded=False
    ),
}
RUN = {
    "random_state": python_only(
        "The seed, or a NumPy RandomState to draw it from. None draws one. `settings_` records it.",
        0,
        list,  # It has a check of its own, and is saved.
    ),
    "verbose": python_only("Show a progress bar on stderr.", False, bool),
}
