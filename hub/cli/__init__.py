"""The `hub` command. Each module here defines one `command`, named after the module."""

import ast
import gc
import importlib
import pkgutil
from pathlib import Path

import click

from hub import __version__


class ModuleCommands(click.Group):
    """Imports a command only when it is called, so that no command pays for another's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        # Importing makes many lasting objects and no garbage, so collecting would only slow it.
        gc.disable()
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        gc.freeze()
        gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From their docstrings alone, since importing every command takes two seconds."""
        listed = [click.Command(name, help=_docstring(name)) for name in self.list_commands(ctx)]
        click.Group(commands=listed).format_commands(ctx, formatter)


def _docstring(name: str) -> str | None:
    module = ast.parse(Path(__file__).with_stem(name.replace("-", "_")).read_bytes())
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    return ast.get_docstring(functions["command"])


@click.group(cls=ModuleCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Hand board tasks to AI agents and stay in charge."""
