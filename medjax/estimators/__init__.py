"""What works for any model, in scikit-learn's style. `MODELS` is the one table of their names."""

from medjax.estimators.declaration import MODELS
from medjax.estimators.saving import load

__all__ = ["MODELS", "load"]
