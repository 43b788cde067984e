"""How the parts that models share are written into an archive."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from medjax.data.documents import Vocabulary
from medjax.data.labels.classes import LabelCodec
from medjax.data.labels.values import ValueCodec
from medjax.data.text.tokenizer import Tokenizer

type Arrays = dict[str, np.ndarray]


def pack_counts(word_topic: np.ndarray) -> Arrays:
    """Keep only the counts that are not 0, which are a few in each hundred."""
    cells = np.flatnonzero(word_topic)
    return {
        "counts_shape": np.array(word_topic.shape),
        "counts_cells": cells.astype(np.int32),
        "counts_values": word_topic.reshape(-1)[cells],
    }


def unpack_counts(arrays: Arrays) -> np.ndarray:
    word_topic = np.zeros(arrays["counts_shape"], arrays["counts_values"].dtype)
    word_topic.reshape(-1)[arrays["counts_cells"]] = arrays["counts_values"]
    return word_topic


def member(path: Any) -> str:
    """The name in a checkpoint of the array at this path in a state."""
    return "state." + jax.tree_util.keystr(path, simple=True, separator=".")


def pack_state(state: Any) -> Arrays:
    return {member(path): np.asarray(array) for path, array in jax.tree.leaves_with_path(state)}


def unpack_state(arrays: Arrays, like: Any) -> Any:
    try:
        return jax.tree.map_with_path(lambda path, _: jax.device_put(arrays[member(path)]), like)
    except KeyError as error:
        raise ValueError(f"the checkpoint is damaged: it lacks {error}") from None


def pack_vocabulary(vocabulary: Vocabulary) -> dict[str, Any]:
    tokenizer = vocabulary.tokenizer
    rules = tokenizer and {
        "stop_words": sorted(tokenizer.stop_words or ()),
        "pattern": tokenizer.pattern,
        "phrases": tokenizer.phrases,
        "characters": tokenizer.characters,
        "edition": tokenizer.edition,
        "turkish": bool(tokenizer.turkish),
        "needs_function": tokenizer.function is not None,  # Code is never saved.
    }
    unseen = np.flatnonzero(~vocabulary.seen).tolist() if vocabulary.words else None
    return {"words": vocabulary.words, "unseen": unseen, "tokenizer": rules}


def unpack_vocabulary(
    packed: dict[str, Any], word_topic: np.ndarray, function: Callable | None
) -> Vocabulary:
    words, rules = packed["words"], packed["tokenizer"]
    if words is not None and len(words) != len(word_topic):
        raise ValueError("its vocabulary and its topics differ in size")
    tokenizer = rules and Tokenizer(
        frozenset(rules["stop_words"]),
        rules["pattern"],
        (function or _absent_tokenizer) if rules["needs_function"] else None,
        rules["phrases"],
        rules["characters"],
        rules["edition"],
        rules["turkish"],
    )
    if words is None:
        return Vocabulary(words, np.asarray(word_topic.any(axis=1)), tokenizer)
    return Vocabulary(words, ~np.isin(np.arange(len(words)), packed["unseen"]), tokenizer)


def _absent_tokenizer(text: str) -> list[str]:
    raise ValueError(
        "this model was trained with your own tokenizer, which a file cannot hold; "
        "open it with medjax.load(path, tokenizer=...)"
    )


def pack_labels(codec: LabelCodec | ValueCodec) -> dict[str, Any]:
    if isinstance(codec, ValueCodec):
        return {"form": "values", "mean": codec.mean, "spread": codec.spread}
    classes = codec.classes.tolist()
    for label in classes:
        if type(label) not in (str, int, float, bool):
            raise TypeError(
                f"the label {label!r} cannot be saved; train on strings, numbers or booleans"
            )
    return {"form": codec.form, "classes": classes, "dtype": codec.classes.dtype.str}


def unpack_labels(packed: dict[str, Any]) -> LabelCodec | ValueCodec:
    if packed["form"] == "values":
        return ValueCodec(packed["mean"], packed["spread"])
    return LabelCodec(np.array(packed["classes"], packed["dtype"]), packed["form"])
