"""Choose the subcommand, parse its flags, and turn a user's mistake into one line."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from types import ModuleType

from absl import flags

import medjax
from medjax.cli import (
    assess,
    audit,
    cache,
    compare,
    demo,
    edit,
    effects,
    evaluate,
    intrusion,
    model_flags,
    plot,
    predict,
    processes,
    report,
    topics,
    train,
)
from medjax.cli.arguments import parse

_COMMANDS = {
    "demo": demo,
    "train": train,
    "evaluate": evaluate,
    "predict": predict,
    "topics": topics,
    "report": report,
    "audit": audit,
    "edit": edit,
    "effects": effects,
    "plot": plot,
    "compare": compare,
    "assess": assess,
    "intrusion": intrusion,
}
_HELP = {"-h", "--help", "help"}
_log = logging.getLogger("medjax")


def main(argv: list[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    if argv is None:  # Python's last search for garbage would take up to a second.
        atexit.register(gc.freeze)
    name, *arguments = (sys.argv[1:] if argv is None else argv) or ["help"]
    if name in _HELP or name == "--version":
        print(_usage() if name in _HELP else f"medjax {medjax.__version__}")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = logging.StreamHandler()
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(), processes.explaining_losses():
            warnings.showwarning = lambda message, *_, **__: _log.warning("warning: %s", message)
            _run(name, arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # As in `medjax topics | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return processes.leave(130)
    except flags.Error as error:
        return _fail(f"{error}; see medjax {name} --help")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, FloatingPointError) as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory; use fewer documents or topics")
    finally:
        _log.removeHandler(handler)
        _log.setLevel(logging.NOTSET)
    return 0


def _run(name: str, arguments: list[str]) -> None:
    if name not in _COMMANDS:
        raise ValueError(f"unknown command {name!r}; choose from {', '.join(_COMMANDS)}")
    command, values = _COMMANDS[name], flags.FlagValues()
    model_flags.load_plugins(values, arguments)
    command.define_flags(values)
    if _HELP & set(arguments[:1]) or "--help" in arguments:
        print(_help(name, command, values))
        return
    parse(values, arguments)
    cache.start(bool(values.plugin))
    command.run(values)


def _usage() -> str:
    commands = [f"  {name:<11}{command.__doc__}" for name, command in _COMMANDS.items()]
    footer = "medjax COMMAND --help lists a command's flags."
    return "\n".join(["usage: medjax COMMAND [--flag=value ...]", "", *commands, "", footer])


def _help(name: str, command: ModuleType, values: flags.FlagValues) -> str:
    lines = [f"medjax {name}: {command.__doc__}", ""]
    for flag in (values[flag_name] for flag_name in values):
        default = "" if flag.default in (None, False) else f" (default: {flag.default})"
        lines.append(f"  --{flag.name:<20}{flag.help}{default}")
    return "\n".join([*lines, f"  --{'flagfile':<20}A file of flags, one a line."])


def _fail(message: str) -> int:
    print("medjax: error:", *message.split(), file=sys.stderr)
    return processes.leave(1)
