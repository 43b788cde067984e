"""The names under which a tree's arrays are saved, which stay when its fields are renamed."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax

SAVED_NAMES: dict[type, dict[str, str]] = {}  # for each class, from its fields


def saved_as[Class: type](*names: str) -> Callable[[Class], Class]:
    """Give the fields of a NamedTuple or dataclass, in order, their names in a file.

    Released files hold these names, so changing one needs a migration.
    """

    def register(cls: Class) -> Class:
        fields = getattr(cls, "_fields", None) or [
            field.name for field in dataclasses.fields(cls) if not field.metadata.get("static")
        ]
        SAVED_NAMES[cls] = dict(zip(fields, names, strict=True))
        return cls

    return register


def leaf_names(tree: Any, prefix: str) -> list[str]:
    """A dotted name for each leaf. A class without `saved_as` goes by its fields' own names."""
    if jax.tree_util.all_leaves([tree]):
        return [prefix]
    children = jax.tree.leaves_with_path(tree, is_leaf=lambda node: node is not tree)
    names, found = SAVED_NAMES.get(type(tree), {}), []
    for path, child in children:
        field = jax.tree_util.keystr(path, simple=True)
        found += leaf_names(child, f"{prefix}.{names.get(field, field)}")
    return found
