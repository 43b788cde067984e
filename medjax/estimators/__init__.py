"""Estimators in scikit-learn's style. `MODELS` is the one table of their names."""

from collections.abc import Callable
from typing import Any

from medjax.estimators import (  # noqa: F401  They fill the table.
    assessment,
    autoencoders,
    correlated,
    embedded,
    lda,
    medlda,
    mixtures,
    online_lda,
    relatives,
    scholar,
    sparse,
)
from medjax.estimators.protocol import MODELS
from medjax.paths import PathLike, as_path
from medjax.storage import archive


def load(path: PathLike, tokenizer: Callable | None = None) -> Any:
    """Open a model that `save` or `medjax train` wrote to the folder `path`.

    A model that was trained with your own `tokenizer` needs it again to read raw text.
    """
    header, arrays = archive.read(as_path(path) / archive.MODEL)
    if header.get("model") not in MODELS:
        raise ValueError(
            f"{path} holds an unknown model, {header.get('model')!r}; import the file that "
            "defines it, name that file with --plugin, or upgrade medjax"
        )
    try:
        return MODELS[header["model"]].restore(header, arrays, tokenizer)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"the model in {path} is damaged ({error})") from None
