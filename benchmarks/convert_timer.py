"""Times one converter in a process of its own: `python convert_timer.py NAME FILE...`.

It runs in hub's environment or in the peers', so it imports only what the named converter needs.
It prints a JSON line per file: the least CPU time of a few runs, and the text.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MOST_RUNS = 5
SECONDS_PER_FILE = 1.0


def load(name: str) -> Callable[[Path], str]:
    if name == "hub":
        from hub.connectors.convert.formats import convert_file

        return lambda path: convert_file(path, path.name).markdown
    library: Any = importlib.import_module(name)
    match name:
        case "markitdown":
            converter = library.MarkItDown()
            return lambda path: str(converter.convert(path).markdown)
        case "markdownify":
            return lambda path: str(library.markdownify(path.read_text()))
        case "html_to_markdown":
            return lambda path: str(library.convert(path.read_text(errors="replace")).content)
        case "marklas":
            return lambda path: str(library.to_md(json.loads(path.read_bytes())))
        case "pypdfium2":
            return lambda path: "\n".join(
                page.get_textpage().get_text_bounded() for page in library.PdfDocument(path)
            )
    return lambda path: str(library.to_markdown(str(path)))


def measure(convert: Callable[[Path], str], path: Path) -> tuple[float, str]:
    times: list[float] = []
    while len(times) < MOST_RUNS and sum(times) < SECONDS_PER_FILE:
        start = time.process_time()
        text = convert(path)
        times.append(time.process_time() - start)
    return min(times), text


if __name__ == "__main__":
    # This folder's convert.py and the like must not shadow a library's modules.
    sys.path[0] = str(Path(__file__).parents[1])
    converter = load(sys.argv[1])
    for file in sys.argv[2:]:
        try:
            print(json.dumps(measure(converter, Path(file))))
        except Exception:
            print("null")
