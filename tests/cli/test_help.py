import subprocess
import sys

import click

from hub.cli import main

HELP_AND_MODULES = """
import sys
from hub.cli import main
main(["--help"], standalone_mode=False, terminal_width=80)
print([name for name in sys.modules if name.startswith("hub.cli.")])
"""


def test_help_lists_every_command_in_its_own_words_and_imports_none():
    printed = subprocess.check_output([sys.executable, "-c", HELP_AND_MODULES], text=True)
    formatter = click.HelpFormatter(width=80)
    click.Group.format_commands(main, click.Context(main), formatter)
    assert printed.endswith(f"{formatter.getvalue()}[]\n")
