"""Random programs over a handful of images give the same, step by step, hooked and plain."""

import copy
import io
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

import foveal
from support.pillow import JPEG_ROW, file_of, noise, observed, outcome, served


def turned():
    exif = Image.Exif()
    exif[0x0112] = 2
    return file_of(exif=exif)


FILES = [
    file_of(),
    file_of(size=(170, 107), subsampling=1),
    file_of("L"),
    file_of("CMYK"),
    file_of(progressive=True),
    file_of(restart_marker_blocks=3),
    file_of(format="MPO", save_all=True, append_images=[noise("RGB")]),
    file_of(format="PNG"),
    file_of("L", format="PNG", transparency=7),
    file_of("P", format="PNG"),
    turned(),
]


def open_some_file(rng):
    file = bytearray(rng.choice(FILES))
    flaw = rng.random()
    if flaw < 0.1:
        del file[rng.randrange(len(file)) :]
    elif flaw < 0.25:
        file[rng.randrange(len(file) // 2, len(file))] = rng.randrange(256)
    return Image.open(io.BytesIO(file))


def box(rng, image):
    margin = rng.choice([0, 0, 0, 3])
    (left, right), (top, bottom) = (
        sorted(rng.randint(-margin, side + margin) for _ in range(2)) for side in image.size
    )
    return left, top, right, bottom


def size(rng):
    return rng.randint(1, 80), rng.randint(1, 80)


def load(rng, image, other):
    image.load()


def write_through_load(rng, image, other):
    image.load()[0, 0] = 7


def saved(rng, image, other):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def leave_block(rng, image, other):
    with image:
        return image.copy()


# Those that keep an image deferred.
STEPS = [
    lambda rng, image, other: image.convert("RGB"),
    lambda rng, image, other: image.copy(),
    lambda rng, image, other: image.crop(box(rng, image)),
    lambda rng, image, other: image.resize(size(rng), rng.randrange(6)),
    lambda rng, image, other: image.resize(size(rng), rng.randrange(6), box(rng, image)),
    lambda rng, image, other: image.transpose(rng.randrange(7)),
    lambda rng, image, other: ImageOps.exif_transpose(image, in_place=rng.random() < 0.5),
    load,
]
OTHERS = [
    lambda rng, image, other: image.convert(rng.choice(["L", "RGBA", "P", "HSV"])),
    lambda rng, image, other: np.array(image).tobytes(),
    lambda rng, image, other: image.getpixel((0, 0)),
    lambda rng, image, other: image.putpixel((0, 0), 9),
    lambda rng, image, other: image.paste(other, (2, 1)),
    lambda rng, image, other: ImageDraw.Draw(image).line((0, 0, 30, 20), 200),
    lambda rng, image, other: image.thumbnail(size(rng)),
    lambda rng, image, other: image.draft(rng.choice(["L", "RGB"]), size(rng)),
    lambda rng, image, other: image.seek(rng.randrange(2)),
    lambda rng, image, other: image.info.update(transparency=3),
    lambda rng, image, other: image.putalpha(100),
    lambda rng, image, other: image.close(),
    lambda rng, image, other: image == other,
    lambda rng, image, other: image.split()[0],
    lambda rng, image, other: ImageOps.fit(image, size(rng)),
    lambda rng, image, other: ImageOps.pad(image, size(rng)),
    lambda rng, image, other: image.rotate(rng.uniform(0, 90), rng.choice([0, 2, 3])),
    lambda rng, image, other: image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 3))),
    lambda rng, image, other: ImageEnhance.Contrast(image).enhance(1.5),
    lambda rng, image, other: ImageOps.equalize(image),
    lambda rng, image, other: pickle.loads(pickle.dumps(image)),
    lambda rng, image, other: copy.copy(image),
    write_through_load,
    saved,
    leave_block,
]


def program(seed, pool):
    """Its log looks at an image's pixels only when the image leaves the program."""
    rng, log, images = random.Random(seed), [], []

    def step():
        if not images or rng.random() < 0.15:
            result = open_some_file(rng)
        else:
            call = rng.choice(STEPS if rng.random() < 0.75 else OTHERS)
            image = images[-1] if rng.random() < 0.7 else rng.choice(images)
            result = call(rng, image, rng.choice(images))
        if not isinstance(result, Image.Image):
            return result
        images.append(result)
        return type(result), result.mode, result.size, dict(result.info)

    for _ in range(30):
        in_thread = rng.random() < 0.1
        log.append(outcome((lambda: pool.submit(step).result()) if in_thread else step))
    rng.shuffle(images)
    return log + [outcome(lambda: observed(image)) for image in images]  # noqa: B023


@pytest.mark.parametrize(
    "seeds",
    [range(150), range(150, 300), pytest.param(range(300, 10_000), marks=pytest.mark.slow)],
    ids=str,
)
def test_random_programs(seeds):
    with ThreadPoolExecutor(1) as pool:
        # Ten to an installation, whose self-checks take longer than a program.
        for group, first in enumerate(seeds[::10]):
            expected = {seed: program(seed, pool) for seed in range(first, first + 10)}
            with foveal.enabled(thresholds=group % 3 == 0, verify=group % 5 == 0):
                for seed, log in expected.items():
                    for index, pair in enumerate(zip(program(seed, pool), log, strict=True)):
                        assert pair[0] == pair[1], f"seed {seed}, step {index}"
    for row in ("convert", "copy", "crop", "resize", "transpose", "tobytes"):
        assert served(f"PIL.Image.{row}") > 30
    assert served(JPEG_ROW) > len(seeds)
