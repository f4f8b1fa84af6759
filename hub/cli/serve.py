import gc
from pathlib import Path

import click

from hub.app import open_hub, serving
from hub.cli._local import data_option, load_settings, port_option, run
from hub.cli._signals import until_told_to_stop
from hub.control_plane.accounts.organizations import has_organizations
from hub.operations.health import Health
from hub.settings import Settings


@click.command()
@data_option
@port_option
@click.option("--host", help="The address to listen on. [default: HUB_HOST, or 127.0.0.1]")
def command(data: Path | None, port: int | None, host: str | None) -> None:
    """Serve the API and the web app."""
    run(_serve(load_settings(data=data, port=port, host=host)))


async def _serve(settings: Settings) -> None:
    gc.set_threshold(20_000)  # Starting and requests both make many objects and few cycles.
    async with open_hub(settings) as hub, serving(hub):
        # What is loaded by now stays for good, so the collector need never walk it again.
        gc.freeze()
        click.echo(f"hub is serving at {settings.base_url}")
        if not await hub.store.read(has_organizations):
            click.echo("It has no organization yet. Stop it, then run `hub init`.")
        await until_told_to_stop()
        await hub.service(Health).drain()
