"""Put a summary into one HTML file that needs nothing else.

The user's text reaches the page only as JSON, and the script shows it only as text nodes.
"""

import base64
import hashlib
import json
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

from medjax.paths import PathLike, as_path, write_files

_MARK = b'<meta name="generator" content="medjax">'
_SCRIPTS = ("elements", "text", "charts", "cards", "views", "navigation")  # Each uses the earlier.


def render(summary: dict[str, Any]) -> str:
    folder = resources.files(__package__)
    page, style = ((folder / f"report.{kind}").read_text("utf-8") for kind in ("html", "css"))
    parts = [(folder / "scripts" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    script = "\n".join(['"use strict";', *parts])
    return Template(page).substitute(
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        summary=json.dumps(summary, ensure_ascii=False, separators=(",", ":")).replace(
            "<", "\\u003c"
        ),
    )


def check_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if (head := file.read(500)) and _MARK not in head:
                raise FileExistsError(f"{path} exists and is not a medjax report; choose another")


def write(path: PathLike, summary: dict[str, Any]) -> None:
    """If this fails, a report already at `path` is untouched."""
    check_replaceable(path := as_path(path))
    write_files({path: render(summary).encode(errors="backslashreplace")})
