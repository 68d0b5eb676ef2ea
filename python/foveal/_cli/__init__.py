"""The `foveal` command. Each subcommand is the `command` of the module with its name."""

import importlib
from typing import Any

import click

import foveal

_COMMANDS = ["run", "scan", "bench", "info"]


class _LazyGroup(click.Group):
    """Imports a subcommand only when it is asked for, and shows foveal's errors as messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except foveal.Error as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(foveal.__version__, prog_name="foveal")
def main() -> None:
    """Fast operators around a vision network."""
