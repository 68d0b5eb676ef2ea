"""`foveal run`."""

import click


@click.command("run")
def command() -> None:
    """Run an unmodified PyTorch program on foveal and report what it took over."""
    raise click.ClickException("not available yet")
