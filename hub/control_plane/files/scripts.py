"""Tells a script from a text.

Most scripts announce themselves. The rest are left to Magika, a small file-type model.
"""

import os
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from magika import Magika

_ANNOUNCED = re.compile(
    r"\s*(?:#! ?(?:/|[a-z]+\s)|<\?php|@echo\s+o(?:ff|n)|#requires\s+-|windows registry editor)",
    re.IGNORECASE,
)
_CODE_BLOCK = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
# The model reads a kilobyte at each end, which a licence in comments would fill.
_COMMENT_MARKS = ("#", "//", "::", "rem ", "REM ")
_LANGUAGES = frozenset(
    {"awk", "batch", "javascript", "lua", "perl", "php", "powershell", "python", "ruby", "shell"}
    | {"typescript", "vba"}
)
# It takes a few lines of notes or settings for code more readily than a whole file of them.
_SURE, _SURE_OF_SHORT_TEXT, _SHORT_WORDS = 0.7, 0.9, 25


def announces_a_script(text: str) -> bool:
    return _ANNOUNCED.match(text) is not None


def reads_as_code(text: str) -> bool:
    # Windows line ends alone would make it think of a batch file.
    lines = _CODE_BLOCK.sub("", text).splitlines()
    bare = "".join(f"{line}\n" for line in lines if not line.lstrip().startswith(_COMMENT_MARKS))
    guess = _model().identify_bytes(bare.encode())
    sure = _SURE_OF_SHORT_TEXT if len(bare.split()) < _SHORT_WORDS else _SURE
    return guess.output.label in _LANGUAGES and guess.score >= sure


@cache
def _model() -> "Magika":
    # Or ONNX Runtime reports to Microsoft as it loads, before Magika can tell it not to.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from magika import Magika

    return Magika()
