"""`hub workflows`: keeps an organization's workflows in a folder, and so in git."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

import click

from hub.cli._api import ask, items, url_option
from hub.errors import Invalid
from hub.orchestration.workflows.values import as_source, read_json

SCHEMA_FILE = "workflow.schema.json"
# A digest of each workflow as it was when the folder and the hub last agreed.
SYNCED_FILE = ".synced.json"
PUSHED = "Pushed"

File = dict[str, Any]

_folder = click.argument(
    "folder", type=click.Path(file_okay=False, path_type=Path), default="workflows"
)


@click.group("workflows")
def command() -> None:
    """Keep workflows in git. pull and push need an API token in HUB_TOKEN."""


@command.command()
@_folder
def check(folder: Path) -> None:
    """Check every file in FOLDER, without a hub."""
    click.echo(f"No faults in {', '.join(_checked_files(folder))}.")


@command.command()
@_folder
@url_option
@click.option("--force", is_flag=True, help="Replace files that were edited since the last sync.")
def pull(folder: Path, url: str, force: bool) -> None:
    """Write each workflow to FOLDER/NAME.json."""
    theirs, synced = _workflows(url), _read_synced(folder)
    texts = {SCHEMA_FILE: json.dumps(ask(url, "GET", f"/{SCHEMA_FILE}"), indent=2) + "\n"}
    clashes = []
    for name, workflow in theirs.items():
        path, digest = folder / f"{name}.json", _digest(workflow["file"])
        ours = _digest_on_disk(path)
        if force or ours in (None, synced.get(name)):
            if ours != digest:
                texts[path.name] = as_source({"$schema": f"./{SCHEMA_FILE}", **workflow["file"]})
        elif digest not in (ours, synced.get(name)):
            clashes.append(path.name)
        synced[name] = digest
    if clashes:
        raise click.ClickException(
            f"Changed both here and on the hub: {', '.join(clashes)}. Nothing was written. "
            "Commit your edits, pull with --force, and merge."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, text in texts.items():
        (folder / file_name).write_text(text, "utf-8")
    _write_synced(folder, synced)
    click.echo(f"Wrote {len(texts) - 1} of {len(theirs)} workflows to {folder}.")


@command.command()
@_folder
@url_option
@click.option("--force", is_flag=True, help="Replace edits that were made on the hub.")
def push(folder: Path, url: str, force: bool) -> None:
    """Save each file in FOLDER that has changed. It deletes nothing."""
    ours, theirs, synced = _checked_files(folder), _workflows(url), _read_synced(folder)
    changed, clashes = [], []
    for name, file in ours.items():
        there = theirs.get(name)
        if there is None:
            changed.append(name)
        elif there["file"] == file:
            synced[name] = _digest(file)
        elif force or _digest(there["file"]) == synced.get(name) or _pushed_by_me(url, there):
            changed.append(name)
        elif _digest(file) == synced.get(name):
            click.echo(f"{name} is newer on the hub. Pull it.")
        elif there["in_pack"] and not there["edited"]:
            changed.append(name)
        else:
            clashes.append(name)
    if clashes:
        raise click.ClickException(
            f"Edited on the hub since your last pull: {', '.join(clashes)}. Nothing was pushed. "
            "Pull and merge, or push with --force."
        )
    for name in changed:
        version = theirs[name]["version"] if name in theirs else 0
        body = {"file": ours[name], "version": version, "note": PUSHED}
        click.echo(
            f"{name} is now version {ask(url, 'PUT', f'/workflows/{name}', body)['version']}."
        )
        synced[name] = _digest(ours[name])
    _write_synced(folder, synced)
    if not changed:
        click.echo("Nothing to push.")


def _pushed_by_me(url: str, workflow: File) -> bool:
    """A pipeline keeps no record of its pushes. It may replace those, but not a colleague's."""
    if workflow["note"] != PUSHED:
        return False
    latest = next(items(url, f"/workflows/{workflow['name']}/versions", limit=1))
    return bool(latest["author_name"] == ask(url, "GET", "/me")["name"])


def _read(path: Path) -> File:
    file = read_json(path.read_bytes())
    if not isinstance(file, dict):
        raise Invalid("A workflow file is one JSON object.")
    file.pop("$schema", None)
    return file


def _checked_files(folder: Path) -> dict[str, File]:
    # It loads every action, and `pull` needs none.
    from hub.orchestration.workflows.plans import plan_of

    paths = sorted(p for p in folder.glob("*.json") if p.name not in (SCHEMA_FILE, SYNCED_FILE))
    if not paths:
        raise click.ClickException(f"There are no workflow files in {folder}. Pull them first.")
    files, faults = {}, []
    for path in paths:
        try:
            files[path.stem] = _read(path)
            if plan_of(as_source(files[path.stem])).file.name != path.stem:
                raise Invalid(f"Must be {path.stem}, like its file.", field="name")
        except Invalid as error:
            problems = error.problems or [("", error.detail)]
            faults += [": ".join(filter(None, (str(path), *problem))) for problem in problems]
    if faults:
        raise click.ClickException("\n".join(["These must be fixed first:", *faults]))
    return files


def _digest(file: File) -> str:
    return sha256(json.dumps(file, sort_keys=True).encode()).hexdigest()


def _digest_on_disk(path: Path) -> str | None:
    try:
        return _digest(_read(path)) if path.exists() else None
    except Invalid:
        return "an edit in progress"


def _read_synced(folder: Path) -> dict[str, str]:
    return _read(folder / SYNCED_FILE) if _digest_on_disk(folder / SYNCED_FILE) else {}


def _write_synced(folder: Path, synced: dict[str, str]) -> None:
    (folder / SYNCED_FILE).write_text(json.dumps(synced, indent=2, sort_keys=True) + "\n")


def _workflows(url: str) -> dict[str, File]:
    return {each["name"]: each for each in items(url, "/workflows")}
