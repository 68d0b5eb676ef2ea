"""An epoch over an ImageFolder with the usual ImageNet training transforms, in plain PyTorch.

Without a folder it makes its own, of JPEGs about as large and as detailed as ImageNet's.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import datasets, transforms

TRANSFORM = transforms.Compose(
    [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225]),
    ]
)


def synthetic_photo(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    """Noise that is weaker at each finer scale, as a photograph's detail is."""
    pixels = np.full((size[1], size[0], 3), 128.0)
    for cells, strength in [(4, 50), (16, 25), (64, 12), (256, 8)]:
        noise = Image.fromarray(rng.integers(0, 256, (cells, cells, 3), dtype=np.uint8))
        pixels += (np.asarray(noise.resize(size)) - 128.0) * strength / 64
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def make_folder(root: Path, images: int) -> Path:
    rng = np.random.default_rng(0)
    photos = [synthetic_photo(rng, size) for size in [(500, 375), (375, 500), (500, 333)] * 3]
    for index in range(images):
        path = root / f"class_{index % 10}" / f"{index}.jpg"
        path.parent.mkdir(exist_ok=True)
        photos[index % len(photos)].save(path, quality=90)
    return root


def run_epoch(root: Path) -> None:
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(datasets.ImageFolder(root, TRANSFORM), 32, shuffle=True)
    checksum, label_sum = 0.0, 0
    start = time.perf_counter()
    for images, labels in loader:
        checksum += images[..., ::16, ::16].double().sum().item()
        label_sum += labels.sum().item()
    seconds = time.perf_counter() - start
    print("result:", checksum, label_sum)
    print("seconds:", seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="with a subfolder for each class")
    parser.add_argument("--images", type=int, default=640, help="how many to make")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run_epoch(arguments.folder or make_folder(Path(scratch), arguments.images))


if __name__ == "__main__":
    main()
