import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import foveal
from support.pngs import GRAY, GRAY_ALPHA, PALETTE, RGB, RGBA, png, samples, saved

SIZE = (20, 50)
MASK = png(None, PALETTE)


def load(*sources, **options):
    defaults = {"color": "unchanged", "dtype": "uint8", "output_layout": "channels_last"}
    return foveal.load_batch(sources, SIZE, **defaults | options)


def nearest(pixels):
    planes = [Image.fromarray(plane) for plane in pixels.transpose(2, 0, 1)]
    return np.dstack([plane.resize(SIZE[::-1], Image.Resampling.NEAREST) for plane in planes])


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize("color_type", [GRAY, PALETTE, GRAY_ALPHA, RGB, RGBA])
def test_labels_are_kept(color_type, layout, simd_target):
    pixels = samples(color_type)
    sources = png(pixels, color_type), pixels, np.asfortranarray(pixels)
    options = {"crops": [(2, 3, 30, 33)] * 3, "flips": [True] * 3, "output_layout": layout}
    images = load(*sources, interpolation="nearest", **options).images
    for image in images if layout == "channels_last" else images.transpose(0, 2, 3, 1):
        assert_array_equal(image, nearest(pixels[2:32, 3:36])[:, ::-1], strict=True)


@pytest.mark.parametrize(
    ("color_type", "depth"), [(PALETTE, 2), (PALETTE, 8), (GRAY, 1), (GRAY, 8)]
)
def test_the_filter_is_the_one_that_pillow_uses(color_type, depth):
    file = png(None, color_type, depth)
    image = Image.open(io.BytesIO(file)).resize(SIZE[::-1], Image.Resampling.BILINEAR)
    assert_array_equal(load(file).images[0, ..., 0], image.convert("L") if depth == 1 else image)


@pytest.mark.parametrize("color_type", [GRAY_ALPHA, RGBA])
def test_each_channel_is_resized_and_normalised_alone(color_type):
    pixels = samples(color_type)
    means = np.linspace(0.1, 0.7, pixels.shape[2])
    result = load(png(pixels, color_type), dtype="float32", mean=means).images
    for c, mean in enumerate(means):
        assert_array_equal(
            result[..., c : c + 1], load(pixels[..., c], dtype="float32", mean=mean).images
        )


def test_padding_takes_the_label_to_ignore():
    images = load(png(None, PALETTE, 4), letterbox=True, fill=255).images
    assert set(np.unique(images)) == {*range(16), 255}


def test_the_indices_of_another_format_are_never_blended():
    file = saved(Image.open(io.BytesIO(MASK)), "BMP")
    assert_array_equal(load(file, interpolation="nearest").images, load(MASK).images)
    with pytest.raises(foveal.DecodeError, match="only with interpolation='nearest'"):
        load(file)


def test_the_first_source_that_can_be_read_decides_the_channels():
    batch = load("missing.png", MASK, png(), samples(), saved(samples(), "BMP"), on_error="record")
    assert batch.images.shape == (5, *SIZE, 1)
    assert sorted(batch.errors) == [0, 2, 3, 4]
    assert_array_equal(batch.images[1], nearest(samples(PALETTE)))
    with pytest.raises(foveal.InvalidArgument, match=r"sources\[1\] .* channels.* 1, got 3"):
        load(MASK, png())
    with pytest.raises(foveal.InvalidArgument, match="fill must have 1 value, got 3"):
        load(MASK, fill=(1, 2, 3))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_labels_of_16_bits_are_refused_rather_than_cut(format):
    with pytest.raises(foveal.DecodeError, match="only 8-bit images can be batched unchanged"):
        load(saved(samples(GRAY, 16)[..., 0], format))


def test_inference_bounds_the_channels():
    def channels(**options):
        return foveal.infer("load_batch", [MASK], SIZE, color="unchanged", **options).shape[1]

    assert (channels(), channels(mean=(0.1, 0.2))) == ((1, 4), 2)
