"""torchvision's augmentations of a Pillow image give the same under foveal."""

import functools
import math

import numpy as np
import pytest

from support.augmentation import ADJUSTMENTS, pictures, to_image
from support.pillow import assert_unchanged, noise, served

torch = pytest.importorskip("torch")
v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")

NAMES = [name for name in ADJUSTMENTS if name.startswith("adjust_")]


def sources(image):
    """Pillow's own steps leave the spare byte at 255 or at 0."""
    image.info["comment"] = b"carried over, or not"
    return image, image.point(lambda level: level)


@pytest.mark.parametrize("api", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", NAMES)
def test_adjustments(name, channels, api, rng):
    factors = [factor for factor in ADJUSTMENTS[name][1] if factor < 1e9]
    images = [x for pixels in pictures(rng, channels) for x in sources(to_image(pixels))]
    function = getattr(api.functional, name)
    assert_unchanged(lambda: [function(x, factors[i % len(factors)]) for i, x in enumerate(images)])
    is_unchanged = (name, channels) == ("adjust_hue", 1)
    assert served(f"torchvision.transforms.{name}") == (0 if is_unchanged else len(images))


@pytest.mark.parametrize("api", [v1, v2], ids=["v1", "v2"])
def test_grayscale(api):
    images = [*sources(noise("RGB")), noise("L")]
    assert_unchanged(lambda: [api.Grayscale(count)(x) for x in images for count in (1, 3)])
    assert served("torchvision.transforms.to_grayscale") == 2


@pytest.mark.parametrize("name", NAMES)
def test_odd_arguments_and_modes(name):
    function = getattr(v1.functional, name)
    transparent = noise("RGB")
    transparent.info["transparency"] = (1, 2, 3)
    for image in (transparent, *map(noise, ("RGBA", "P", "1", "CMYK"))):
        assert_unchanged(functools.partial(function, image, 0.3))
    for factor in (0.51, -7, None, "1", np.float32(0.2), torch.tensor(0.2), math.inf, True):
        assert_unchanged(functools.partial(function, noise("RGB"), factor))


@pytest.mark.parametrize("api", [v1, v2], ids=["v1", "v2"])
def test_random_policies(api):
    steps = [
        api.ColorJitter(0.4, 0.4, 0.4, 0.1),
        api.RandAugment(fill=[124, 116, 104]),
        api.TrivialAugmentWide(interpolation=api.InterpolationMode.BILINEAR),
        api.AutoAugment(interpolation=api.InterpolationMode.BICUBIC),
        api.RandomPerspective(),
        api.RandomAffine(30, (0.1, 0.1), (0.8, 1.2), 10),
    ]

    def run():
        torch.manual_seed(0)
        return [step(noise("RGB", seed=seed)) for step in steps for seed in range(30)]

    assert_unchanged(run)
    assert served("PIL.Image.transform") > 60
