"""Short names for topics, from their most distinctive words."""

import itertools
from collections.abc import Sequence

_WORDS = 3
_STEM = 4  # letters


def name_topics(
    top_words: Sequence[Sequence[str]], given: Sequence[str | None], background: int | None
) -> list[str]:
    """The `given` names, and for the other topics some words that no other name has in full."""
    names, taken = [], {frozenset(name.split(", ")) for name in given if name}
    for topic, (words, name) in enumerate(itertools.zip_longest(top_words, given)):
        if not name and topic == background:
            name = "background"
        if not name and (words := _without_variants(words)):
            choices = (words[:n] for n in range(_WORDS, max(len(words), _WORDS) + 1))
            chosen = next((x for x in choices if frozenset(x) not in taken), None)
            chosen = chosen or [*words[:_WORDS], str(topic)]
            taken.add(frozenset(chosen))
            name = ", ".join(chosen)
        names.append(name or f"empty {topic}")
    return names


def _without_variants(words: Sequence[str]) -> list[str]:
    """Of drive, drives and driver, a name has room for one."""
    kept: list[str] = []
    for word in words:
        if not any(_share_a_stem(word, other) for other in kept):
            kept.append(word)
    return kept


def _share_a_stem(first: str, second: str) -> bool:
    shorter, longer = sorted((first, second), key=len)
    is_inflected = longer.isalpha() and longer.startswith(shorter[: max(_STEM, len(shorter) - 2)])
    return (is_inflected and len(shorter) >= _STEM) or longer == f"{shorter}s"
