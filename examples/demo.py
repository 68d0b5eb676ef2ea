"""Runs a Pillow program twice, under `python` and under `foveal run`, and compares the two.

The program, training_views.py, never mentions foveal. PHOTOS are files or folders of them; the
default is some that come with scikit-image.
"""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import click
from PIL import Image, ImageDraw

PROGRAM = Path(__file__).with_name("training_views.py")
LAUNCHERS = {"python": [], "foveal run": ["-m", "foveal", "run"]}
SAMPLE_PHOTOS = ["rocket.jpg", "chelsea.png", "retina.jpg", "coffee.png", "hubble_deep_field.jpg"]
CAPTION = 44


class Run(NamedTuple):
    digest: str
    loop_seconds: float
    process_seconds: float
    sheet: Image.Image
    stderr: str


def format_of(path: Path) -> str | None:
    return Image.registered_extensions().get(path.suffix.lower())


def candidates(paths: tuple[Path, ...]) -> Iterator[Path]:
    if not paths:
        folder = Path(str(metadata.distribution("scikit-image").locate_file("skimage/data")))
        yield from (folder / name for name in SAMPLE_PHOTOS)
    for path in paths:
        inside = (file for file in sorted(path.rglob("*")) if format_of(file) in Image.OPEN)
        yield from filter(Path.is_file, inside) if path.is_dir() else [path]


def is_readable(path: Path) -> bool:
    """Reading it here also spares the first run a wait for the disk that the second has not."""
    try:
        with Image.open(path) as image:
            image.load()
    except Exception as error:  # Each of Pillow's readers has its own.
        click.echo(f"Skipping {path}: {error}", err=True)
        return False
    return True


def find_photos(paths: tuple[Path, ...], most: int) -> list[Path]:
    photos = list(itertools.islice(filter(is_readable, candidates(paths)), most))
    if not photos:
        raise click.BadParameter("there is no picture that Pillow can read", param_hint="PHOTOS")
    return photos


def run(launcher: list[str], photos: list[Path], samples: int) -> Run:
    with tempfile.NamedTemporaryFile(suffix=".bmp") as sheet:
        command = [sys.executable, *launcher, PROGRAM, str(samples), sheet.name, *photos]
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise click.ClickException(f"{PROGRAM.name} failed:\n{process.stderr}")
        _, digest, _, loop_seconds = process.stdout.split()
        return Run(digest, float(loop_seconds), seconds, Image.open(sheet).copy(), process.stderr)


def draw(runs: dict[str, Run], output: Path) -> None:
    width, height = runs["python"].sheet.size
    picture = Image.new("RGB", (width, len(runs) * (height + CAPTION)), "white")
    for index, (name, result) in enumerate(runs.items()):
        top = index * (height + CAPTION)
        caption = f"{name} {PROGRAM.name}: {result.loop_seconds:.2f} s"
        ImageDraw.Draw(picture).text((8, top + 8), caption, "black", font_size=24)
        picture.paste(result.sheet, (0, top + CAPTION))
    output.parent.mkdir(parents=True, exist_ok=True)
    picture.save(output)


@click.command(help=__doc__)
@click.argument("photos", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--samples", type=click.IntRange(1), default=300, show_default=True)
@click.option("--output", type=click.Path(path_type=Path), default="demo.png", show_default=True)
def main(photos: tuple[Path, ...], samples: int, output: Path) -> None:
    if format_of(output) not in Image.SAVE:
        raise click.BadParameter("it must end as a picture's name does", param_hint="--output")
    files = find_photos(photos, samples)
    click.echo(f"{PROGRAM.name} makes {samples} training samples with Pillow, twice.\n")
    runs = {name: run(launcher, files, samples) for name, launcher in LAUNCHERS.items()}
    plain, ours = runs.values()

    click.echo(ours.stderr)
    click.echo(f"{'':12}{'loop':>8}{'process':>10}   SHA-256 of all pixels")
    for name, (digest, loop, process, *_) in runs.items():
        click.echo(f"{name:12}{loop:6.2f} s{process:8.2f} s   {digest[:32]}")
    draw(runs, output)
    if ours.digest != plain.digest:
        raise click.ClickException(f"The pixels differ. The picture is {output}")
    speedup = plain.loop_seconds / ours.loop_seconds
    click.echo(f"\nThe same pixels, in a loop {speedup:.1f}x as fast. The picture is {output}")


if __name__ == "__main__":
    main()
