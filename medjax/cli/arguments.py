"""Parse flags so that none that is repeated loses a value, and a path may start with ~."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from absl import flags

_log = logging.getLogger("medjax")


class _PathParser(flags.ArgumentParser):
    def parse(self, argument: str) -> str:
        return os.path.expanduser(argument)


def define_path(
    values: flags.FlagValues,
    name: str,
    description: str,
    required: bool = False,
    several: bool = False,
    default: str | None = None,
) -> None:
    """A flag for a file or folder; with `several`, it may be repeated."""
    description = "Required. " * required + description + " Repeat it for more." * several
    define: Any = flags.DEFINE_multi if several else flags.DEFINE
    define(
        parser=_PathParser(),
        serializer=flags.ArgumentSerializer(),
        name=name,
        default=default,
        help=description,
        flag_values=values,
        required=required,
    )


def whole_numbers(flag: str, texts: list[str]) -> list[int]:
    """Those of a list, each once."""
    if not all(text.strip().isdecimal() for text in texts):
        raise ValueError(f"--{flag} must be whole numbers, such as 10,20; got {','.join(texts)!r}")
    return list(dict.fromkeys(map(int, texts)))


def parse(values: flags.FlagValues, arguments: list[str]) -> None:
    """Set `values`.

    A flag that is repeated adds to a list, and is refused if it takes one value. A flagfile is a
    layer of its own, whose flags can be overridden by those that follow it.
    """
    layers: dict[str, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    last, others = {}, []
    for layer, name, value in _settings(values, arguments, layer=object()):
        if name is None:
            others.append(value)
        else:
            last[name] = None if name == "plugin" else layer  # Every plugin has been run.
            layers[name][last[name]].append(value)
    settled = []
    for name, layer in last.items():
        given = list(dict.fromkeys(layers[name].pop(layer)))
        takes_several = isinstance(values[name], flags.MultiFlag)
        if isinstance(values[name].parser, flags.ListParser):
            given = [",".join(filter(None, given))]
        if len(given) > 1 and not takes_several:
            raise flags.Error(f"--{name} takes one value, but has {given[0]!r} and {given[1]!r}")
        if takes_several and layers[name]:
            _log.info("--%s=%s takes the place of the earlier --%s", name, given[0], name)
        settled += [f"--{name}={value}" for value in given]
    if leftovers := values(["medjax", *settled, *others])[1:]:
        raise flags.Error(f"unexpected argument {leftovers[0]!r}: flags look like --data=FILE")


def _settings(
    values: flags.FlagValues, arguments: list[str], layer: object, files: tuple[str, ...] = ()
) -> Iterator[tuple[object, str | None, str]]:
    """Each flag's layer, name and value. The name is None for what absl is left to refuse."""
    rest = iter(arguments)
    for argument in rest:
        name, equals, value = argument.lstrip("-").partition("=")
        is_switch = name in values and values[name].boolean
        if not argument.startswith("-"):
            yield layer, None, argument
        elif name == "flagfile":
            path = os.path.expanduser(value if equals else next(rest, ""))
            if path not in files:
                with open(path, encoding="utf-8-sig") as file:
                    lines = [x for x in map(str.strip, file) if x and not x.startswith(("#", "//"))]
                yield from _settings(values, lines, object(), (*files, path))
        elif is_switch:
            yield layer, name, value if equals else "true"
        elif name in values and (equals or (value := next(rest, ""))):
            yield layer, name, value
        elif not equals and name[:2] == "no" and name[2:] in values and values[name[2:]].boolean:
            yield layer, name[2:], "false"
        else:
            yield layer, None, argument
