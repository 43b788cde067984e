"""scikit-learn's estimator protocol, without the wait of importing scikit-learn."""

import dataclasses
from typing import Any, ClassVar, Self, dataclass_transform

lazy from sklearn import utils
lazy from sklearn.exceptions import NotFittedError

MODELS: dict[str, Any] = {}  # Every estimator class that has a name, by that name.


@dataclass_transform(eq_default=False, kw_only_default=True)
class Estimator:
    """Each subclass is a dataclass whose fields are its settings.

    What `fit` learns ends in an underscore. A subclass that sets `name` can be loaded from a file
    and chosen with `--model`.
    """

    name: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)
        if "name" in vars(cls):
            if MODELS.get(cls.name, cls).__module__ != cls.__module__:
                raise ValueError(f"there is already a model called {cls.name!r}")
            MODELS[cls.name] = cls

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise ValueError(f"unknown settings {unknown}; choose from {sorted(known)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={getattr(self, field.name)!r}"
            for field in dataclasses.fields(self)
            if repr(getattr(self, field.name)) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_is_fitted__(self) -> bool:
        return "settings_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        return utils.Tags(
            estimator_type=None,
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(preserves_dtype=[]),
            input_tags=utils.InputTags(sparse=True, positive_only=True, categorical=True),
        )
