import asyncio

import click

from hub.cli._local import load_settings, port_option, run
from hub.cli._signals import until_signalled
from hub.demo.session import running_demo
from hub.settings import Settings


@click.command()
@port_option
def command(port: int | None) -> None:
    """Serve a throwaway sample organization, with agents at work."""
    run(until_signalled(_serve(load_settings(port=port))))


async def _serve(settings: Settings) -> None:
    click.echo("Setting up a sample organization…", err=True)
    async with running_demo(settings, busy=True) as access:
        click.echo(
            f"Sign in: {access.sign_in_url}\n\n"
            "Everything here is sample data, and the agents are scripts, not models.\n"
            "Start with SHOP-2 and SHOP-3 under Reviews, then the Inbox and the Dashboard.\n\n"
            f"The link works once. After that: {access.email}, password {access.password}\n"
            f"API token: {access.api_token}\n\n"
            "Press Ctrl-C to stop. All of it is then deleted."
        )
        await asyncio.Event().wait()
