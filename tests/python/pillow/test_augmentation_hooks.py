"""Pillow's colour operations, filters and transform are unchanged, even in the spare byte."""

import copy
import fractions
import functools
import math

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter, ImageOps, ImageStat, ImageTransform

import foveal
from foveal import _core
from support.augmentation import FACTORS, SIZES, every_color, maps, pictures, to_image
from support.pillow import assert_unchanged, file_of, noise, opened, reasons, served

MODES = ["L", "RGB", "RGBA"]
AFFINE, PERSPECTIVE = Image.Transform.AFFINE, Image.Transform.PERSPECTIVE
TURN = (0.8, 0.6, -9, -0.6, 0.8, 14.2)
RAMP = list(range(256))


def images(rng, mode, sizes=SIZES):
    made = [to_image(pixels, mode) for pixels in pictures(rng, Image.getmodebands(mode), sizes)]
    for image in made:
        image.info["comment"] = b"carried over"
    return made


def assert_served(row, calls):
    """Each of the calls is served once."""
    assert_unchanged(lambda: [call() for call in calls])
    assert served(row) == len(calls), reasons(row)


def kernels(rng):
    for size in (3, 5):
        weights = rng.normal(0.1, 1, size * size).tolist()
        yield ImageFilter.Kernel((size, size), weights)
        yield ImageFilter.Kernel((size, size), rng.integers(-3, 9, size * size).tolist(), 6, 7.5)
        yield ImageFilter.Kernel((size, size), [w * 1e8 for w in weights], 1e-8, -1e9)
    for kind in vars(ImageFilter).values():
        if isinstance(kind, type) and "filterargs" in vars(kind):
            yield kind


@pytest.mark.parametrize("mode", MODES)
def test_kernels(mode, rng, simd_target):
    every = list(kernels(rng))
    calls = [
        functools.partial(image.filter, every[(3 * index + turn) % len(every)])
        for index, image in enumerate(images(rng, mode))
        for turn in range(3)
    ]
    assert_served("PIL.Image.filter", calls)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", [ImageFilter.GaussianBlur, ImageFilter.BoxBlur])
def test_blurs(kind, mode, rng, simd_target):
    extremes = [1e-20, 0.5, 1, 2, 24, 24.9, 25, 128.5, 129, 5000, 1e6, (0, 2), (3.5, 0), [1, 40]]
    calls = [
        functools.partial(image.filter, kind(radius))
        for index, image in enumerate(images(rng, mode))
        for radius in (extremes[index % len(extremes)], rng.uniform(0, 2), rng.uniform(2, 9))
    ]
    assert_served("PIL.Image.filter", calls)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "CMYK"])
@pytest.mark.parametrize("resample", [Image.NEAREST, Image.BILINEAR, Image.BICUBIC])
def test_transform(resample, mode, rng, simd_target):
    colors = [None, 7, "teal", tuple(range(250, 250 + Image.getmodebands(mode)))]
    calls = []
    for index, image in enumerate(images(rng, mode, SIZES[::7] + SIZES[-9:-1])):
        size = tuple(rng.integers(1, 80, 2).tolist()) if index % 3 else image.size
        for data in maps(rng, image.height, image.width):
            if data[0] < 1e9 and (len(data) == 6 or size == image.size):
                method = AFFINE if len(data) == 6 else PERSPECTIVE
                arguments = (size, method, data, resample, 1, colors[len(calls) % 4])
                calls.append(functools.partial(image.transform, *arguments))
    assert_served("PIL.Image.transform", calls)


def test_what_comes_down_to_transform():
    image = noise("RGB")
    calls = [
        lambda: image.rotate(33, Image.BICUBIC, expand=True, fillcolor="#804020"),
        lambda: image.rotate(-7.5, Image.BILINEAR, center=(3, 4), translate=(2, -1)),
        lambda: image.rotate(45),
        lambda: image.transform((30, 20), ImageTransform.AffineTransform(TURN), resample=2),
        lambda: image.transform((30, 20), AFFINE, np.array(TURN), resample=3),
        lambda: image.transform(size=(30, 20), method=0, data=[*TURN, 0, 0, 1], resample=2),
        lambda: opened(file_of()).convert("RGB").resize((40, 40)).rotate(10, Image.BILINEAR),
    ]
    assert_served("PIL.Image.transform", calls)


def test_only_some_releases_take_a_list_for_a_size():
    assert_unchanged(lambda: noise("RGB").transform([30, 20], AFFINE, TURN))


@pytest.mark.parametrize("mode", MODES)
def test_blend(mode, rng, simd_target):
    alphas = [*(alpha for alpha in FACTORS if alpha < 1e9), np.float32(0.3)]
    calls = [
        functools.partial(Image.blend, image, noise(mode, image.size), alphas[index % len(alphas)])
        for index, image in enumerate(images(rng, mode))
    ]
    assert_served("PIL.Image.blend", calls)


@pytest.mark.parametrize("mode", MODES)
def test_point_and_histogram(mode, rng, simd_target):
    bands, every = Image.getmodebands(mode), images(rng, mode)
    tables = [
        rng.integers(-20, 280, 256 * bands).tolist(),
        rng.integers(0, 256, 256 * bands, np.uint8),
        tuple(level / 2 for level in range(256 * bands)),
        lambda level: level > 100 and 255,
        lambda level: level * 1.1,
        RAMP * bands,
        [0] * 256 * bands,
    ]
    calls = [functools.partial(x.point, tables[i % len(tables)]) for i, x in enumerate(every)]
    assert_served("PIL.Image.point", calls)
    assert_served("PIL.Image.histogram", [image.histogram for image in every])


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("autocontrast", [()]),
        ("equalize", [()]),
        ("invert", [()]),
        ("posterize", [(bits,) for bits in range(1, 9)]),
        ("solarize", [(), (0,), (127.5,), (255,), (256,), (-3,)]),
    ],
)
def test_image_ops(name, parameters, mode, rng):
    calls = [
        functools.partial(getattr(ImageOps, name), image, *parameters[index % len(parameters)])
        for index, image in enumerate(images(rng, mode))
    ]
    assert_served(f"PIL.ImageOps.{name}", calls)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ["Brightness", "Color", "Contrast", "Sharpness"])
def test_image_enhance(kind, mode):
    enhancer = functools.partial(getattr(ImageEnhance, kind), noise(mode))
    assert_served(
        "PIL.Image.blend", [lambda: enhancer().enhance(0.4), lambda: enhancer().enhance(2)]
    )


@pytest.mark.parametrize("kind", ["Color", "Contrast"])
def test_an_enhancer_has_its_attributes_and_sees_later_changes(kind, rng):
    def attributes(image):
        enhancer = getattr(ImageEnhance, kind)(image := image.copy())
        image.putpixel((0, 0), (1, 2, 3))
        return [list(vars(enhancer).items()), enhancer.image is image, enhancer.enhance(0.5)]

    calls = [functools.partial(attributes, image) for image in images(rng, "RGB")]
    assert_served(f"PIL.ImageEnhance.{kind}", calls)


CONVERSIONS = [("RGB", "L"), ("RGBA", "L"), ("L", "RGB"), ("RGB", "HSV"), ("HSV", "RGB")]


@pytest.mark.parametrize(("old", "new"), CONVERSIONS)
def test_convert(old, new, rng, simd_target):
    calls = [functools.partial(image.convert, new) for image in images(rng, old)]
    assert_served("PIL.Image.convert", calls)


@pytest.mark.parametrize(("old", "new"), [("RGB", "L"), ("RGB", "HSV"), ("HSV", "RGB")])
def test_convert_every_color(old, new):
    image = to_image(every_color(), old)
    expected = image.convert(new).tobytes()
    before = foveal.build_info()["simd"]
    try:
        for target in _core.simd_targets():
            _core.set_simd_target(target)
            with foveal.enabled():
                is_equal = image.convert(new).tobytes() == expected
            assert is_equal, target
    finally:
        _core.set_simd_target(before)
    assert served("PIL.Image.convert") == len(_core.simd_targets())


def every_operation(image):
    return [
        image.rotate(31, Image.NEAREST),
        image.rotate(31, Image.BILINEAR),
        image.rotate(-100, Image.BICUBIC, expand=True),
        image.transform(image.size, AFFINE, (1, 0, 3, 0, 1, -2)),
        image.filter(ImageFilter.GaussianBlur(2)),
        image.filter(ImageFilter.SMOOTH_MORE),
        ImageEnhance.Contrast(image).enhance(1.5),
        ImageOps.equalize(image),
        ImageOps.autocontrast(image),
        ImageOps.autocontrast(image, cutoff=2),
        image.convert("RGB").convert("HSV"),
        ImageStat.Stat(image).mean,
    ]


def test_an_image_in_several_blocks(simd_target):
    """As Pillow holds one above 16 MB."""
    before = Image.core.get_block_size()
    Image.core.set_block_size(4096)
    try:
        for mode in ("L", "RGB"):
            assert_unchanged(functools.partial(every_operation, noise(mode, (150, 91))))
            assert (served("PIL.Image.transform"), served("PIL.Image.filter")) == (4, 2)
    finally:
        Image.core.set_block_size(before)


@pytest.mark.parametrize("orientation", [1, -1])
def test_an_image_on_the_programs_own_buffer(orientation, rng):
    memory = rng.bytes(80 * 50)
    image = Image.frombuffer("L", (70, 50), memory, "raw", "L", 80, orientation)
    assert image.readonly
    assert_unchanged(lambda: every_operation(image))
    assert served("PIL.Image.transform") == 4


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP"])
def test_an_image_that_is_not_loaded(format):
    file = file_of(format=format)
    calls = [
        ImageOps.invert,
        ImageOps.grayscale,
        lambda image: image.histogram(),
        lambda image: image.point(RAMP * 3),
        lambda image: image.rotate(5, Image.BILINEAR),
        lambda image: Image.blend(image, opened(file), 2),
    ]
    for call in calls:
        assert_unchanged(lambda call=call: call(opened(file)))
        assert_unchanged(lambda call=call: call(opened(file[:-300])))


def with_info(image, **info):
    image = copy.copy(image)
    image.info.update(info)
    return image


class Doubling(Image.ImagePointHandler):
    def point(self, image):
        return image.resize((2 * image.width, image.height))


ODD_CALLS = [
    *(
        lambda x, data=data, resample=resample: x.transform((9, 9), AFFINE, data, resample)
        for data in (None, TURN[:5], "abcdef", 3, (math.inf, *TURN[1:]), (10**400,) * 6, {1: 2})
        for resample in (Image.NEAREST, Image.BILINEAR)
        if not (resample == Image.NEAREST and data and data != 3 and math.inf in list(data))
    ),
    *(
        lambda x, size=size: x.transform(size, AFFINE, TURN, Image.BILINEAR)
        for size in ((0, 5), (-1, 5), (5.0, 5), (5,), 5, np.array([5, 6]), (2**40, 1))
    ),
    *(
        lambda x, color=color: x.rotate(9, Image.BILINEAR, fillcolor=color)
        for color in ("no colour", (1, 2), 0.5, [1, 2, 3], (300, -4, 9), 2**70)
    ),
    lambda x: x.transform((9, 9), AFFINE, TURN, Image.LANCZOS),
    lambda x: x.transform((9, 9), 77, TURN, Image.BILINEAR),
    lambda x: x.transform((9, 9), Image.Transform.QUAD, (0, 0, 1, 9, 8, 8, 9, 0), Image.BICUBIC),
    lambda x: x.transform((9, 9), Image.Transform.EXTENT, (1, 2, 30, 20), Image.BILINEAR),
    lambda x: x.transform((40, 9), PERSPECTIVE, (*TURN, -1 / 20.25, 0), Image.BILINEAR),
    lambda x: x.transform((9, 9)),
    lambda x: Image.blend(x, x.crop((0, 0, 5, 5)), 0.5),
    lambda x: Image.blend(x, x.convert("YCbCr"), 0.5),
    lambda x: Image.blend(im1=x, im2=x, alpha=0.5),
    lambda x: Image.blend(x, None, 0.5),
    *(
        lambda x, alpha=alpha: Image.blend(x, x.transpose(0), alpha)
        for alpha in (1e30, "1", None, fractions.Fraction(1, 3), True)
    ),
    *(
        lambda x, table=table: x.point(table)
        for table in (RAMP[1:], [math.nan] * 768, ["1"] * 768, range(768), None, Doubling())
    ),
    lambda x: x.point(np.ones(256 * len(x.getbands()), bool)),
    lambda x: x.point([2**32 + 5] * 256 * len(x.getbands())),
    lambda x: x.point(lambda level: 1 / (level - 9)),
    lambda x: x.point(RAMP, "F"),
    lambda x: x.point(lut=lambda level: 255 - level),
    lambda x: x.histogram(noise("L", x.size)),
    lambda x: x.filter(ImageFilter.GaussianBlur(0)),
    lambda x: x.filter(ImageFilter.GaussianBlur([0, 0])),
    lambda x: x.filter(ImageFilter.GaussianBlur(-1)),
    lambda x: x.filter(ImageFilter.GaussianBlur(np.float32(1.5))),
    lambda x: x.filter(ImageFilter.GaussianBlur(np.float64(1.5))),
    lambda x: x.filter(ImageFilter.GaussianBlur(np.array([1.5, 2]))),
    lambda x: x.filter(ImageFilter.GaussianBlur((1, 2, 3))),
    lambda x: x.filter(ImageFilter.Kernel((3, 3), [1, -1, 0] * 3)),
    lambda x: x.filter(ImageFilter.Kernel((7, 7), [1] * 49)),
    lambda x: x.filter(ImageFilter.Kernel((3, 5), [1] * 15)),
    lambda x: x.filter(ImageFilter.Kernel((3, 3), np.arange(9))),
    lambda x: x.filter(ImageFilter.MedianFilter(3)),
    *(lambda x, bits=bits: ImageOps.posterize(x, bits) for bits in (0, 9, 3.0, np.int64(3))),
    *(lambda x, level=level: ImageOps.solarize(x, level) for level in (math.nan, None, 10**30)),
    lambda x: ImageOps.invert(image=x),
    lambda x: ImageOps.equalize(x, noise("L", x.size)),
    lambda x: ImageOps.autocontrast(x, (1, 5), ignore=0, preserve_tone=True),
    lambda x: with_info(x, transparency=(1, 2, 3)).convert("L"),
    lambda x: ImageEnhance.Color(with_info(x, transparency=(1, 2, 3))).enhance(2),
    lambda x: ImageEnhance.Contrast(image=x).enhance(2),
    lambda x: x.convert("L", (0.2, 0.7, 0.1, 0)),
    lambda x: x.convert(mode="HSV"),
    lambda x: x.convert(["L"]),
]


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_odd_arguments_fare_as_in_pillow(mode):
    image = noise(mode)
    for call in ODD_CALLS:
        assert_unchanged(functools.partial(call, image))


@pytest.mark.parametrize("mode", ["1", "P", "LA", "I", "F", "I;16", "YCbCr", "RGBX", "RGBa"])
def test_other_modes_and_empty_images(mode):
    calls = [
        lambda x: x.rotate(9, Image.BILINEAR),
        lambda x: x.rotate(9, fillcolor=3),
        lambda x: x.filter(ImageFilter.GaussianBlur(1)),
        lambda x: x.filter(ImageFilter.SMOOTH),
        lambda x: x.point(lambda level: level * 2),
        lambda x: Image.blend(x, x.transpose(0), 0.3),
        lambda x: x.histogram(),
        ImageOps.invert,
        ImageOps.equalize,
    ]
    for image in (
        noise("L").convert("RGBA" if mode == "RGBa" else "L").convert(mode),
        Image.new("RGB", (0, 3)),
    ):
        for call in calls:
            assert_unchanged(functools.partial(call, image))


def test_a_function_for_point_runs_once_even_if_the_call_is_declined():
    levels = []
    with foveal.enabled():
        noise("RGB").point(lambda level: levels.append(level) or fractions.Fraction(level))
    assert (levels, served("PIL.Image.point")) == (RAMP, 0)


def test_a_subclass_keeps_its_own_methods():
    class Unmoved(Image.Image):
        def point(self, lut, mode=None):
            return self.copy()

    class Halving(ImageFilter.GaussianBlur):
        def filter(self, core):
            return super().filter(core).point([level // 2 for level in RAMP] * 3, None)

    image = noise("RGB")
    image.__class__ = Unmoved
    assert_unchanged(lambda: [ImageOps.invert(image), image.filter(Halving(2))])


def test_a_function_that_the_program_replaced_still_runs(monkeypatch):
    monkeypatch.setattr(ImageOps, "_lut", lambda image, *_, **__: image.copy())
    image = noise("RGB")
    assert_unchanged(lambda: [ImageOps.invert(image), ImageOps.solarize(image)])
    assert served("PIL.ImageOps.invert") == 0


def test_small_images_are_left_to_pillow():
    image = noise("RGB", (8, 8))
    assert_unchanged(lambda: every_operation(image), thresholds=True)
    for row in ("transform", "filter", "blend", "histogram", "convert"):
        assert served(f"PIL.Image.{row}") == 0


PLANTED = {
    "blend_cores": ("PIL.Image.blend", lambda x: Image.blend(x, x.transpose(0), 0.3)),
    "blur_core": ("PIL.Image.filter", lambda x: x.filter(ImageFilter.BoxBlur(2))),
    "filter_core": ("PIL.Image.filter", lambda x: x.filter(ImageFilter.SHARPEN)),
    "convert_core": ("PIL.Image.convert", lambda x: x.convert("HSV")),
    "point_core": ("PIL.Image.point", lambda x: x.point(RAMP * 3)),
    "adjust_core": ("PIL.ImageOps.equalize", ImageOps.equalize),
    "transform_core": ("PIL.Image.transform", lambda x: x.rotate(9, Image.BILINEAR)),
}


@pytest.mark.parametrize("function", PLANTED)
def test_a_wrong_pixel_is_found(function, monkeypatch):
    row, call = PLANTED[function]
    right = getattr(_core, function)

    def wrong(*arguments):
        core = right(*arguments)
        pixel = core.getpixel((1, 1))
        core.putpixel((1, 1), pixel ^ 1 if core.bands == 1 else (pixel[0] ^ 1, *pixel[1:]))
        return core

    with foveal.enabled(verify=True, thresholds=False):
        call(noise("RGB"))
        monkeypatch.setattr(_core, function, wrong)
        with pytest.warns(foveal.MismatchWarning, match="by up to 1"):
            call(noise("RGB"))
    assert_unchanged(lambda: call(noise("RGB")))
    assert "failed its self-check: foveal differs from the original by up to 1" in reasons(row)
