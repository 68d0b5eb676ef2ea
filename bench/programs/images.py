"""Makes the programs' data sets from the photos of FOVEAL_DATA, once, in the user's cache."""

import io
import os
import random
import tarfile
from collections.abc import Sequence
from pathlib import Path

Size = tuple[int, int]

PHOTOS = Path(os.environ["FOVEAL_DATA"], "photos")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "foveal-programs"
SIZES = [(500, 375)] * 5 + [(500, 333)] * 2 + [(375, 500), (333, 500), (480, 400)]


def data_set(seed: int = 0, sizes: Sequence[Size] = SIZES, count: int = 128) -> Path:
    """A folder: train/ (by class, some grey, progressive or PNG), shard.tar and scenes/."""
    import fcntl

    root = CACHE / str(seed)
    root.mkdir(parents=True, exist_ok=True)
    with open(root / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "done").exists():
            _make(root, random.Random(seed), sizes, count)
            (root / "done").touch()
    return root


def _make(root: Path, rng: random.Random, sizes: Sequence[Size], count: int) -> None:
    import numpy as np
    from PIL import Image

    photos = [Image.open(path).convert("RGB") for path in sorted(PHOTOS.glob("*.jpg"))]

    def view(index: int, size: Size) -> Image.Image:
        photo, (width, height) = photos[index % len(photos)], size
        scale = min(photo.width / width, photo.height / height) * rng.uniform(0.7, 0.999)
        x, y = (
            rng.uniform(0, photo.width - width * scale),
            rng.uniform(0, photo.height - height * scale),
        )
        return photo.resize(size, Image.LANCZOS, box=(x, y, x + width * scale, y + height * scale))

    with tarfile.open(root / "shard.tar", "w") as shard:
        for index in range(count):
            image, file = view(index, rng.choice(sizes)), io.BytesIO()
            if index == 77:
                image.save(file, "PNG")
            else:
                image.convert("L" if index % 50 == 9 else "RGB").save(
                    file,
                    "JPEG",
                    quality=rng.randint(85, 96),
                    subsampling=rng.choice([0, 0, 1, 2, 2]),
                    progressive=index % 43 == 5,
                )
            path = root / f"train/class{index % 8}/{index:04}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.getvalue())
            shard.add(path, path.name)

    (root / "scenes").mkdir(exist_ok=True)
    for index in range(24):
        image = view(index, (1024, 512))
        image.save(root / f"scenes/{index:02}.image.png")
        blurred = image.resize((16, 8)).resize(image.size).convert("L")
        mask = Image.fromarray(np.asarray(blurred) // 14)
        mask.putpalette(rng.randbytes(768))
        mask.save(root / f"scenes/{index:02}.mask.png")
