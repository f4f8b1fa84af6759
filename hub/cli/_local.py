"""What the commands that open a store share."""

from collections.abc import Coroutine
from pathlib import Path
from typing import Any, TypeVar

import click
import uvloop
from pydantic import ValidationError

from hub.errors import Explained, invalid_fields
from hub.operations.logs import log_to_stderr
from hub.settings import Settings

Result = TypeVar("Result")

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The data folder. [default: HUB_DATA, or ./hub-data]",
)
port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="[default: HUB_PORT, or 8420]"
)


def load_settings(**options: Any) -> Settings:
    """Options that were given win over the environment."""
    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        problems = (
            f"HUB_{name.upper()}: {why}" if name else why
            for name, why in invalid_fields(error).problems
        )
        raise click.ClickException("; ".join(problems)) from None
    log_to_stderr(settings)
    return settings


def run(main: Coroutine[Any, Any, Result]) -> Result:
    try:
        return uvloop.run(main)
    except Explained as error:
        raise click.ClickException(error.detail) from None
    except OSError as error:
        raise click.ClickException(str(error)) from None
