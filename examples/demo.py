"""Finds a photo's strongest corners: JPEG bytes in, a picture with boxes out.

The photo is probed, decoded, thinned out, split into planes, and resampled upright. NumPy scores
its corners, and suppression picks the best of the overlapping candidates.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib import cbook
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import foveal

Floats = NDArray[np.float32]

LONGER_SIDE = 512
CANDIDATES = 4000
FLAT = 1.0  # A weaker corner is only rounding.
BOX_SIDE = 28
BEST = 40

# For each EXIF orientation, what takes an upright (x, y) to the stored one, about the centre.
TO_STORED = {
    1: [[1, 0], [0, 1]],
    2: [[-1, 0], [0, 1]],
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, 1], [-1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, -1], [1, 0]],
}


def timed(op: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, str]:
    op(*arguments, **options)  # The first call also starts threads and touches fresh memory.
    start = time.perf_counter()
    result = op(*arguments, **options)
    return result, f"{(time.perf_counter() - start) * 1e3:.3f} ms"


def report(name: str, inferred: str, actual: str, duration: str) -> None:
    print(f"{name:<15}{inferred:<38}{actual:<18}{duration:>10}")


def stage(op: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Runs an operator, and prints what inference knew beforehand beside what came."""
    result, duration = timed(op, *arguments, **options)
    specs = [foveal.Spec(a.shape, a.dtype) if isinstance(a, np.ndarray) else a for a in arguments]
    spec = foveal.infer(op, *specs, **options)
    report(op.__name__, f"{spec.dtype} {spec.shape}", str(result.shape), duration)
    return result


def upright_grid(info: foveal.JpegInfo) -> Floats:
    scale = LONGER_SIDE / max(info.height, info.width)
    height, width = (max(2, round(n * scale)) for n in (info.display_height, info.display_width))
    theta = np.zeros((1, 2, 3), np.float32)
    theta[0, :, :2] = TO_STORED[info.orientation]
    grid: Floats = foveal.affine_grid(theta, (1, 3, height, width))
    return grid


def corner_strength(gray: Floats) -> Floats:
    """Shi and Tomasi's measure: how much a 7x7 patch changes along its flattest direction."""

    def patch_sums(values: Floats) -> Any:
        return np.lib.stride_tricks.sliding_window_view(np.pad(values, 3), (7, 7)).sum((2, 3))

    dy, dx = np.gradient(gray)
    xx, yy, xy = patch_sums(dx * dx), patch_sums(dy * dy), patch_sums(dx * dy)
    strength: Floats = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    return strength


def candidates(strength: Floats) -> tuple[Floats, Floats]:
    """A box around each of the strongest pixels, and its score."""
    strongest = np.argsort(strength, axis=None)[-CANDIDATES:]
    strongest = strongest[strength.flat[strongest] > FLAT]
    y, x = np.unravel_index(strongest, strength.shape)
    boxes = np.stack([x, y, x, y], 1) + np.array([-0.5, -0.5, 0.5, 0.5]) * BOX_SIDE
    return boxes.astype(np.float32), strength[y, x]


def draw(planes: Floats, boxes: Floats, kept: Floats) -> Image.Image:
    """The candidates on the left, and the kept boxes on the right."""
    photo = Image.fromarray(planes.transpose(1, 2, 0).round().astype(np.uint8))
    picture = Image.new("RGB", (2 * photo.width + 8, photo.height), "white")
    for left, rectangles, color, line in [
        (0, boxes, "orange", 1),
        (photo.width + 8, kept, "lime", 2),
    ]:
        panel = photo.copy()
        for rectangle in rectangles:
            ImageDraw.Draw(panel).rectangle(rectangle.tolist(), outline=color, width=line)
        picture.paste(panel, (left, 0))
    return picture


def run(photo: Path, output: Path) -> None:
    data = photo.read_bytes()
    info, duration = timed(foveal.probe_jpeg, data)
    print(f"{photo.name}: {len(data):,} bytes, EXIF orientation {info.orientation}\n")
    report("operator", "inferred", "actual", "time")
    report("probe_jpeg", "", str((info.height, info.width, info.channels)), duration)

    pixels = stage(foveal.decode_jpeg, data, apply_orientation=False)
    if pixels.dtype != np.uint8:
        pixels = (pixels >> (info.precision - 8)).astype(np.uint8)
    step = math.ceil(max(info.height, info.width) / (2 * LONGER_SIDE))
    pixels = stage(foveal.strided_slice, pixels, [0, 0], [0, 0], [step, step], end_mask=0b11)
    planes = stage(foveal.contiguous, pixels.transpose(2, 0, 1)[None]).astype(np.float32)
    upright = stage(foveal.grid_sample, planes, upright_grid(info), padding_mode="border")[0]
    boxes, scores = candidates(corner_strength(upright.mean(0)))
    keep = stage(foveal.nms, boxes, scores, 0.1, max_output=BEST)

    output.parent.mkdir(parents=True, exist_ok=True)
    draw(upright, boxes, boxes[keep]).save(output)
    print(f"\nKept {len(keep)} of {len(boxes):,} candidate corners. The picture is {output}")


@click.command(help=__doc__)
@click.argument(
    "photo", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--output", type=click.Path(path_type=Path), default="demo.png", show_default=True)
def main(photo: Path | None, output: Path) -> None:
    if output.suffix.lower() not in Image.registered_extensions():
        raise click.BadParameter("it must end as a picture's name does", param_hint="--output")
    try:
        run(photo or Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)), output)
    except (foveal.Error, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
