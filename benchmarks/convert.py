"""Conversion against its peers: speed, word recall, and ten times the input.

python -m venv PEERS
PEERS/bin/pip install 'markitdown[pdf,docx,xlsx,pptx]' pypdfium2 firecrawl-anydoc office-oxide
PEERS/bin/pip install html-to-markdown marklas
HUB_CORPUS=FOLDER python -m benchmarks.convert PEERS/bin/python
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path
from typing import NamedTuple

from benchmarks.convert_seen import seen
from tests.connectors.convert import builders

# The first peer of each format is the one that speed is compared with.
PEERS = {
    "documents/*.pdf": ("markitdown", "pypdfium2", "anydoc"),
    "documents/*.docx": ("markitdown", "office_oxide", "anydoc"),
    "documents/*.xlsx": ("markitdown", "office_oxide", "anydoc"),
    "documents/*.pptx": ("markitdown", "office_oxide", "anydoc"),
    "documents/*.od?": ("anydoc",),
    "documents/*.html": ("markitdown", "html_to_markdown"),
    "atlassian/adf/*.json": ("marklas",),
    "atlassian/storage/*.xml": ("markdownify",),
}


class Run(NamedTuple):
    seconds: float
    text: str


def run(python: str, converter: str, paths: list[Path]) -> list[Run | None]:
    timer = Path(__file__).with_name("convert_timer.py")
    output = subprocess.run([python, timer, converter, *paths], capture_output=True, check=True)
    return [row and Run(*row) for row in map(json.loads, output.stdout.splitlines())]


def words(text: str) -> set[str]:
    """Letters only, since each converter spells numbers and dates in its own way."""
    return set(re.findall(r"[^\W\d_]{2,}", unicodedata.normalize("NFKC", text).lower()))


def words_given(result: Run | None) -> set[str]:
    """A word counts even where Markdown's marks for emphasis, code or a link stand inside it."""
    text = result.text if result else ""
    return words(text) | words(re.sub(r"\]\([^)]*\)|[\[*`\\]", "", text))


def report_speed(label: str, peer: str, ours: list[Run | None], theirs: list[Run | None]) -> None:
    pairs = [(a.seconds, b.seconds) for a, b in zip(ours, theirs, strict=True) if a and b]
    own, other = map(sum, zip(*pairs, strict=True))
    ratios = [b / a for a, b in pairs]
    print(
        f"{label}: {len(pairs)} files, hub {own * 1000:,.0f} ms, {peer} {other * 1000:,.0f} ms: "
        f"{other / own:.1f}x in all, median {statistics.median(ratios):.1f}x, "
        f"least {min(ratios):.1f}x; hub failed on {ours.count(None)}"
    )


def report_recall(results: dict[str, list[Run | None]], paths: list[Path]) -> None:
    """The share that each tool keeps of the different words that a reader sees in each file."""
    expected = [words(seen(path)) for path in paths]
    total = sum(map(len, expected))
    for name, runs in results.items():
        lacking = [wanted - words_given(own) for wanted, own in zip(expected, runs, strict=True)]
        lost = sum(map(len, lacking))
        print(f"  recall of {name}: {1 - lost / total:.4f}, lacks {lost} of {total:,} words")
        for path, missing in zip(paths, lacking, strict=True):
            if missing and name == "hub":
                print(f"    in {path.name}: {' '.join(sorted(missing))}")


def large_file(ending: str, size: int) -> bytes:
    lines = [f"Crate {n} of barley leaves the north quay on the morning tide." for n in range(size)]
    if ending == "pdf":
        pages = (lines[start : start + 50] for start in range(0, size, 50))
        return builders.pdf(*(builders.pdf_lines(page, 72, 740) for page in pages))
    if ending == "docx":
        return builders.docx("".join(map(builders.paragraph, lines)))
    rows = ([line, n, n / 8, n * 3, "north"] for n, line in enumerate(lines))
    return builders.xlsx({"Crates": builders.sheet_data(rows)})


def report_growth(peers: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("pdf", "docx", "xlsx"):
            paths = [Path(folder, f"{size}.{ending}") for size in (2_000, 20_000)]
            for path in paths:
                path.write_bytes(large_file(ending, int(path.stem)))
            small, large = run(sys.executable, "hub", paths)
            [peer] = run(peers, "markitdown", paths[:1])
            assert small and large and peer
            print(
                f"made-up {ending}: {small.seconds * 1000:,.0f} ms "
                f"({peer.seconds / small.seconds:.1f}x markitdown); ten times the input takes "
                f"{large.seconds / small.seconds:.1f} times as long"
            )


def main(peers: str) -> None:
    corpus = Path(os.environ["HUB_CORPUS"], "corpus")
    for pattern, names in PEERS.items():
        paths = sorted(corpus.glob(pattern))
        results = {"hub": run(sys.executable, "hub", paths)}
        results |= {name: run(peers, name, paths) for name in names}
        report_speed(pattern, names[0], results["hub"], results[names[0]])
        report_recall(results, paths)
    report_growth(peers)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
