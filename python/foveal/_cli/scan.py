"""`foveal scan`."""

from pathlib import Path

import click

import foveal


@click.command("scan")
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def command(paths: tuple[Path, ...]) -> None:
    """Report the sizes of JPEG files."""
    for path in paths:
        info = foveal.probe_jpeg(path)
        click.echo(f"{info.width}x{info.height} {str(path)!r}")
