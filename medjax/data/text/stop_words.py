"""Function words that carry no topic. Negations are left off, because they can carry a label."""

from collections.abc import Collection, Mapping
from functools import cache
from importlib import resources

# English turns up in any text, and the others have scripts of their own.
_ALWAYS = {"english", "chinese", "japanese", "thai", "arabic"}
_LEAST_SHARE, _LEAST_WORDS = 0.05, 12


@cache
def lists() -> dict[str, frozenset[str]]:
    """By language."""
    files = sorted((resources.files(__package__) / "stop_lists").iterdir(), key=str)
    return {x.name.removesuffix(".txt"): frozenset(x.read_text("utf-8").split()) for x in files}


def for_corpus(frequencies: Mapping[str, int], without: Collection[str] = ()) -> frozenset[str]:
    """The lists that always apply, and each other language's whose words are common in the text.

    One list for all would take "war" and "die" out of English. `without` names lists to pass over.
    """
    usable = {name: words for name, words in lists().items() if name not in without}
    chosen = frozenset[str]().union(*(usable[name] for name in _ALWAYS & usable.keys()))
    n_tokens = sum(frequencies.values())
    while True:
        found = {
            words: [frequencies[word] for word in words - chosen if word in frequencies]
            for words in usable.values()
        }
        best = max(found, key=lambda words: sum(found[words]))
        if len(found[best]) < _LEAST_WORDS or sum(found[best]) < _LEAST_SHARE * n_tokens:
            return chosen
        chosen |= best
