"""How the parts that models share are written into an archive."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from medjax.arrays.naming import leaf_names
from medjax.data.documents import Vocabulary
from medjax.data.labels.classes import LabelCodec
from medjax.data.labels.values import ValueCodec
from medjax.data.text.tokenizer import Tokenizer

type Arrays = dict[str, np.ndarray]
STATE = "state"  # Opens the name of each array of a checkpoint's state.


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


def pack_state(state: Any, prefix: str = STATE) -> Arrays:
    """Every array of a tree, under the names that `arrays.naming` gives."""
    leaves = map(np.asarray, jax.tree.leaves(state))
    return dict(zip(leaf_names(state, prefix), leaves, strict=True))


def unpack_state(arrays: Arrays, like: Any, prefix: str = STATE) -> Any:
    try:
        leaves = [arrays[name] for name in leaf_names(like, prefix)]
    except KeyError as error:
        raise ValueError(f"the file is damaged: it lacks {error}") from None
    return jax.tree.unflatten(jax.tree.structure(like), jax.device_put(leaves))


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
    return {"words": vocabulary.words, "tokenizer": rules}


def unpack_vocabulary(
    packed: dict[str, Any], seen: np.ndarray, function: Callable | None
) -> Vocabulary:
    words, rules = packed["words"], packed["tokenizer"]
    if words is not None and len(words) != len(seen):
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
    return Vocabulary(words, seen, tokenizer)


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
