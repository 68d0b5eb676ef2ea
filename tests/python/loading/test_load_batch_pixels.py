"""load_batch against Pillow followed by torchvision."""

import io

import numpy as np
import pytest

import foveal
from support.guarded import guarded
from support.jpegs import sampled
from support.resizing import FILTERS, Image, encoded, picture

ImageOps = pytest.importorskip("PIL.ImageOps")
torch = pytest.importorskip("torch")
F = pytest.importorskip("torchvision.transforms.functional")

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def opened(source, color="rgb"):
    is_frame = isinstance(source, np.ndarray)
    if is_frame:
        image = Image.fromarray(source[..., 0] if source.shape[2] == 1 else source)
    else:
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(source)))
    return image.convert("RGB" if color == "rgb" else "L")


def reference(image, size, interpolation, crop=None, resize_shorter=None, letterbox=False):
    if resize_shorter:
        return F.center_crop(F.resize(image, resize_shorter, FILTERS[interpolation]), size)
    if letterbox:
        scale = min(size[0] / image.height, size[1] / image.width)
        width, height = (max(1, round(side * scale)) for side in image.size)
        canvas = Image.new(image.mode, size[::-1], (114,) * len(image.mode))
        corner = ((size[1] - width) // 2, (size[0] - height) // 2)
        canvas.paste(image.resize((width, height), FILTERS[interpolation]), corner)
        return canvas
    if crop is not None:
        image = F.crop(image, *crop)
    return image.resize(size[::-1], FILTERS[interpolation])


def random_crop(rng, image):
    height, width = rng.integers(1, [image.height + 1, image.width + 1])
    return [*rng.integers(0, [image.height - height + 1, image.width - width + 1]), height, width]


@pytest.fixture(scope="module")
def sources():
    rng = np.random.default_rng(1)

    def pixels():
        return picture(rng, *rng.integers(20, 190, 2))

    return [
        *(encoded(pixels(), orientation=n, subsampling=n % 3) for n in range(1, 9)),
        encoded(pixels(), progressive=True),
        encoded(pixels(), mode="L"),
        encoded(pixels(), mode="CMYK"),
        encoded(picture(rng, 1, 1)),
        encoded(picture(rng, 400, 3)),
        encoded(pixels(), "PNG", mode="P", orientation=6),
        pixels(),
        pixels()[::-1, ::2, ::-1],
        pixels()[..., :1],
        pixels()[..., [0, 1, 2, 0]],
    ]


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("geometry", ["stretch", "crops", "resize_shorter", "letterbox"])
def test_pixels_equal_pillows(rng, simd_target, sources, geometry, interpolation):
    for color, layout in [("rgb", "first"), ("rgb", "last"), ("gray", "first"), ("gray", "last")]:
        size = tuple(rng.integers(1, 90, 2).tolist())
        images = [opened(source, color) for source in sources]
        flips = rng.random(len(images)) < 0.5
        crops = [random_crop(rng, image) if geometry == "crops" else None for image in images]
        options = {
            "resize_shorter": int(rng.integers(1, 90)) if geometry == "resize_shorter" else None,
            "letterbox": geometry == "letterbox",
        }
        foveal.set_num_threads(rng.integers(1, 4))
        result = foveal.load_batch(
            sources,
            size,
            crops=np.array(crops) if geometry == "crops" else None,
            flips=flips,
            color=color,
            interpolation=interpolation,
            dtype="uint8",
            output_layout=f"channels_{layout}",
            **options,
        ).images
        for index, image in enumerate(images):
            expected = np.atleast_3d(reference(image, size, interpolation, crops[index], **options))
            np.testing.assert_array_equal(
                result[index].transpose(1, 2, 0) if layout == "first" else result[index],
                expected[:, ::-1] if flips[index] else expected,
                f"source {index} to {size}, {color}, channels {layout}",
            )


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("width", [3, 256, 259])
def test_every_value_is_normalised_as_torchvision_does(simd_target, layout, dtype, width):
    from torchvision.transforms import v2

    values = np.arange(256 * width * 3).reshape(256, width, 3) // 3 % 256
    frame = ((values + np.array([0, 85, 170])) % 256).astype(np.uint8)
    units = {
        "divide": F.to_tensor(frame),
        "multiply": v2.ToDtype(torch.float32, scale=True)(v2.ToImage()(frame)),
    }
    assert not torch.equal(*units.values())
    for scaling, unit in units.items():
        for statistics in [{}, {"mean": MEAN, "std": STD}, {"mean": [0.5], "std": -3e-3}]:
            expected = F.normalize(unit, **statistics) if statistics else unit
            result = foveal.load_batch(
                [torch.from_numpy(frame)],
                (256, width),
                dtype=dtype,
                output_layout=layout,
                scaling=scaling,
                **statistics,
            ).images[0]
            result = result if layout == "channels_first" else result.permute(2, 0, 1)
            assert torch.equal(result, expected.to(dtype))


@pytest.mark.parametrize("layout", ["channels_first", "channels_last"])
def test_letterbox_padding_is_normalised_too(layout):
    frame = np.zeros((2, 400, 3), np.uint8)
    options = {"letterbox": True, "fill": (1, 2, 3), "mean": MEAN, "std": STD}
    result = foveal.load_batch([frame], (5, 400), output_layout=layout, **options).images[0]
    padded = np.full((5, 400, 3), (1, 2, 3), np.uint8)
    padded[1:3] = 0
    expected = F.normalize(F.to_tensor(padded), MEAN, STD)
    np.testing.assert_array_equal(
        result, expected if layout == "channels_first" else expected.permute(1, 2, 0)
    )


def test_orientation_can_be_ignored(rng):
    for format in ["JPEG", "PNG"]:
        data = encoded(picture(rng, 30, 50), format, orientation=6)
        result = foveal.load_batch([data], (30, 50), apply_orientation=False, dtype="uint8").images
        np.testing.assert_array_equal(result[0].transpose(1, 2, 0), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize(
    "geometry", [{}, {"crops": [[40, 30, 100, 170]]}, {"resize_shorter": 70}, {"letterbox": True}]
)
@pytest.mark.parametrize("flip", [False, True])
def test_transforms_lead_back_to_the_source(geometry, flip):
    rows, columns = np.mgrid[:160, :250]
    frame = np.dstack([columns, rows, np.zeros_like(rows)]).astype(np.uint8)
    batch = foveal.load_batch(
        [frame], (61, 80), flips=[flip], dtype="uint8", output_layout="channels_last", **geometry
    )
    assert batch.transforms.shape == (1, 2, 3)
    for x, y in [(10, 12), (70, 45)]:
        centre = batch.transforms[0] @ [x + 0.5, y + 0.5, 1]
        np.testing.assert_allclose(batch.images[0, y, x, :2] + 0.5, centre, atol=0.6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_fast_stays_close_and_in_place(rng, simd_target, orientation):
    rows, columns = np.mgrid[:803, :1001]
    waves = [np.sin(rows / 25), np.sin(columns / 25), np.sin((rows + columns) / 40)]
    data = encoded((127 + 120 * np.dstack(waves)).astype(np.uint8), orientation=orientation)
    for side, geometry in [(48, {}), (40, {"crops": [[101, 203, 555, 333]]}), (500, {})]:
        options = {"dtype": "uint8", "flips": [orientation % 2 == 0], **geometry}
        exact = foveal.load_batch([data], (side, side), **options)
        fast = foveal.load_batch([data], (side, side), fast=True, **options)
        difference = np.abs(fast.images.astype(int) - exact.images)
        assert 0 < difference.mean() < 0.8
        assert difference[..., 1:-1, 1:-1].max() <= 5
        np.testing.assert_array_equal(fast.transforms, exact.transforms)


def fast_error(sources, side, interpolation):
    options = {"dtype": "uint8", "interpolation": interpolation, "resize_shorter": side * 8 // 7}
    exact = foveal.load_batch(sources, side, **options).images
    fast = foveal.load_batch(sources, side, fast=True, **options).images
    return np.abs(fast.astype(int) - exact)


@pytest.mark.parametrize("interpolation", ["bilinear", "hamming", "bicubic", "lanczos"])
def test_fast_keeps_to_its_stated_bounds(rng, interpolation):
    rows, columns = np.mgrid[:300, :400]
    bars = [np.dstack([columns, rows, columns + width]) // width % 2 for width in (1, 3, 4, 7, 13)]
    patterns = [encoded((255 * bar).astype(np.uint8), quality=95) for bar in bars]
    noise = [sampled([factors, (1, 1), (1, 1)], 300, 400) for factors in [(4, 2), (2, 4), (4, 1)]]
    for side in (16, 32, 64):
        assert fast_error(patterns + noise, side, interpolation).max() <= 48
    assert fast_error(patterns + noise, 112, interpolation).max() <= 2  # Too large to be reduced.


@pytest.mark.parametrize("interpolation", ["nearest", "box"])
def test_fast_reduces_nothing_under_a_filter_with_hard_edges(rng, interpolation):
    noise = encoded(rng.integers(256, size=(300, 400, 3), dtype=np.uint8))
    assert fast_error([noise], 16, interpolation).max() <= (2 if interpolation == "box" else 0)


def test_fast_keeps_to_its_bound_on_photographs(data):
    paths = sorted((data / "photos").glob("*.jpg"), key=lambda path: path.stat().st_size)[:16]
    error = fast_error(paths, 224, "bicubic")
    assert error.max() <= 16
    assert 0 < error.mean(axis=(1, 2, 3)).max() < 1


@pytest.mark.parametrize("side", ["start", "end"])
def test_stays_inside_its_buffers(rng, simd_target, side):
    for _ in range(60):
        frame = rng.integers(0, 255, (*rng.integers(1, 70, 2), rng.choice([1, 3, 4])), np.uint8)
        size = rng.integers(1, 50, 2)
        options = {
            "dtype": rng.choice(["uint8", "float16", "float32"]),
            "color": rng.choice(["rgb", "gray"]),
            "output_layout": rng.choice(["channels_first", "channels_last"]),
            "letterbox": rng.random() < 0.5,
        }
        expected = foveal.load_batch([frame], size, **options).images
        out = guarded(np.zeros_like(expected), side)
        foveal.load_batch([guarded(frame, side)], size, out=out, **options)
        np.testing.assert_array_equal(out, expected)


def test_photos_equal_the_training_and_evaluation_pipelines(rng, data):
    paths = sorted((data / "photos").glob("*.jpg"), key=lambda path: path.stat().st_size)[:8]
    images = [opened(path.read_bytes()) for path in paths]
    crops = [random_crop(rng, image) for image in images]
    train = foveal.load_batch(paths, (224, 224), crops=crops, mean=MEAN, std=STD).images
    evaluation = foveal.load_batch(paths, (224, 224), resize_shorter=256, mean=MEAN, std=STD).images
    for index, image in enumerate(images):
        for result, geometry in [(train, (crops[index],)), (evaluation, (None, 256))]:
            pixels = reference(image, (224, 224), "bilinear", *geometry)
            np.testing.assert_array_equal(
                result[index], F.normalize(F.to_tensor(pixels), MEAN, STD)
            )
