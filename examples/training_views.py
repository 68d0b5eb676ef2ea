"""Makes training samples with Pillow: python training_views.py COUNT SHEET.png PHOTO...

Each sample opens its file, as a data loader does, and is cropped, resized and augmented at random.
The sheet shows the first few.
"""

import hashlib
import itertools
import random
import sys
import time

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

SIDE, COLUMNS, ROWS = 224, 6, 2


def sample(path: str) -> Image.Image:
    image = ImageOps.exif_transpose(Image.open(path).convert("RGB"))
    side = max(1, round(min(image.size) * random.uniform(0.4, 1)))
    left, top = (random.randint(0, extent - side) for extent in image.size)
    image = image.crop((left, top, left + side, top + side))
    image = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
    if random.random() < 0.5:
        image = ImageOps.mirror(image)
    if random.random() < 0.5:
        image = image.rotate(random.uniform(-20, 20), Image.Resampling.BICUBIC, fillcolor="gray")
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(random.uniform(0.6, 1.4))
    if random.random() < 0.5:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))
    return image


def main(count: str, sheet_path: str, *photos: str) -> None:
    random.seed(0)
    digest = hashlib.sha256()
    sheet = Image.new("RGB", (COLUMNS * SIDE, ROWS * SIDE))
    start = time.perf_counter()
    for index, path in zip(range(int(count)), itertools.cycle(photos)):
        image = sample(path)
        digest.update(np.asarray(image))
        if index < COLUMNS * ROWS:
            sheet.paste(image, (index % COLUMNS * SIDE, index // COLUMNS * SIDE))
    seconds = time.perf_counter() - start
    sheet.save(sheet_path)
    print(f"result: {digest.hexdigest()}\nseconds: {seconds:.4f}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
