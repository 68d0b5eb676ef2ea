import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import foveal
from foveal import Spec

pytest.importorskip("PIL")

from support.jpegs import (
    HAS_TURBO_3,
    SOI,
    frame,
    lossless,
    oriented,
    photo,
    pillow_pixels,
    sampled,
    with_deferred_height,
    ycck,
)
from support.resizing import encoded, picture

COLORS = ["rgb", "gray", "unchanged"]


KINDS = {
    "gray": photo(mode="L"),
    "rgb": photo(keep_rgb=True),
    "cmyk": photo(mode="CMYK"),
    "ycck": ycck(),
    "progressive": photo(progressive=True),
    "restarts": photo(restart_marker_blocks=1),
    "mixed": sampled([(2, 2), (2, 1), (1, 2)]),
    "fine chroma": sampled([(1, 1), (2, 2), (2, 2)]),
    "4x1 over 2x1": sampled([(4, 1), (2, 1), (2, 1)]),
    "1x4 over 1x2": sampled([(1, 4), (1, 2), (1, 2)]),
    "2x3 over 1x3": sampled([(2, 3), (1, 3), (1, 1)]),
    **{
        f"{h}x{v}": sampled([(h, v), (1, 1), (1, 1)])
        for h, v in itertools.product(range(1, 5), repeat=2)
        if h * v <= 8
    },
}


def random_regions(rng, height, width, count):
    yield from [(0, 0, height, width), (0, 0, 1, 1), (height - 1, width - 1, 1, 1)]
    for _ in range(count):
        top, left = rng.integers(height), rng.integers(width)
        yield top, left, rng.integers(height - top) + 1, rng.integers(width - left) + 1


def assert_regions_are_crops(file, regions, **options):
    whole = foveal.decode_jpeg(file, **options)
    for top, left, height, width in regions:
        part = foveal.decode_jpeg(file, region=(top, left, height, width), **options)
        crop = whole[top : top + height, left : left + width]
        assert np.array_equal(part, crop), (top, left, height, width)


@pytest.mark.parametrize("kind", KINDS)
def test_pixels_are_pillows(kind, simd_target):
    for color in COLORS:
        image = foveal.decode_jpeg(KINDS[kind], color=color)
        assert_array_equal(image, pillow_pixels(KINDS[kind], color), strict=True)
        assert image.flags.c_contiguous
        assert image.flags.writeable


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_every_small_size(mode, simd_target):
    for height, width in [*((n, 70 - n) for n in range(1, 70)), (1, 1), (2, 3), (3, 4), (5, 5)]:
        file = photo(height, width, mode)
        for color in COLORS:
            assert np.array_equal(foveal.decode_jpeg(file, color=color), pillow_pixels(file, color))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("color", COLORS)
def test_orientations(orientation, color):
    file = oriented(photo(150, 70, "CMYK" if color == "unchanged" else "RGB"), orientation)
    for apply in (True, False):
        image = foveal.decode_jpeg(file, color=color, apply_orientation=apply)
        assert_array_equal(image, pillow_pixels(file, color, apply))


@pytest.mark.parametrize("kind", KINDS)
def test_regions_in_every_orientation(kind, rng):
    for orientation in range(1, 9):
        file = oriented(KINDS[kind], orientation)
        info = foveal.probe_jpeg(file)
        regions = random_regions(rng, info.display_height, info.display_width, 20)
        assert_regions_are_crops(file, regions, color=COLORS[orientation % 3])


@pytest.mark.parametrize("kind", KINDS)
def test_regions_with_every_edge(kind):
    spans = [(a, n) for a in range(61) for n in {1, 2, 5, 61 - a} if a + n <= 61]
    assert_regions_are_crops(KINDS[kind], [(9, left, 3, width) for left, width in spans])
    assert_regions_are_crops(KINDS[kind], [(top, 20, 43 - top, 9) for top in range(43)])


@pytest.mark.parametrize("luma", [(2, 2), (2, 1), (1, 2), (4, 2), (2, 4)])
def test_regions_at_the_edges_of_awkward_sizes(luma):
    for size in [*range(1, 8), *range(15, 21), *range(31, 36), *range(63, 68), 97]:
        file = sampled([luma, (1, 1), (1, 1)], size, size)
        assert_regions_are_crops(file, [(n, n, 1, 1) for n in range(size)])


@pytest.mark.parametrize("restarts", [{}, {"restart_marker_blocks": 3}])
@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 2}, {"mode": "L"}])
def test_regions_that_end_the_scans_of_a_progressive_file_early(options, restarts):
    file = photo(117, 21, progressive=True, **options, **restarts)
    assert_regions_are_crops(file, [(top, 0, 2, 21) for top in range(116)])


@pytest.mark.parametrize("kind", ["2x2", "progressive", "restarts", "gray"])
def test_height_from_a_dnl_segment(kind):
    image = foveal.decode_jpeg(with_deferred_height(KINDS[kind]))
    assert_array_equal(image, pillow_pixels(KINDS[kind]))


def test_threads_decode_at_once():
    files = list(KINDS.values()) * 8
    with ThreadPoolExecutor(4) as pool:
        for file, image in zip(files, pool.map(foveal.decode_jpeg, files), strict=True):
            assert_array_equal(image, pillow_pixels(file))


@pytest.mark.skipif(not HAS_TURBO_3, reason="needs libjpeg-turbo 3")
class TestMorePrecision:
    @pytest.mark.parametrize("precision", [8, 12, 16])
    @pytest.mark.parametrize("channels", [1, 3])
    def test_lossless_gives_the_samples_back(self, precision, channels, rng):
        dtype = np.uint8 if precision == 8 else np.uint16
        pixels = rng.integers(0, 2**precision, (70, 19, channels), dtype)
        file = lossless(pixels, precision)
        assert_array_equal(foveal.decode_jpeg(file, color="unchanged"), pixels, strict=True)
        rgb = np.broadcast_to(pixels, (70, 19, 3))
        assert_array_equal(foveal.decode_jpeg(oriented(file, 6)), np.rot90(rgb, -1))
        gray = foveal.decode_jpeg(file, color="gray")[..., 0]
        assert np.abs(gray - rgb @ [0.299, 0.587, 0.114]).max() < 1
        assert_regions_are_crops(file, random_regions(rng, 70, 19, 20))
        with pytest.raises(foveal.DecodeError, match="truncated"):
            foveal.decode_jpeg(file[:-50])

    def test_twelve_bits(self, rng):
        # The same coefficients lie around 2048 instead of 128.
        wide = foveal.decode_jpeg(sampled([(1, 1)], precision=12))
        narrow = pillow_pixels(sampled([(1, 1)])).astype(int)
        assert wide.dtype == np.uint16
        assert np.abs(np.clip(wide.astype(int) - 1920, 0, 255) - narrow).max() <= 1
        file = oriented(sampled([(2, 2), (1, 1), (1, 1)], precision=12), 7)
        assert_regions_are_crops(file, random_regions(rng, 61, 43, 50))


@pytest.mark.skipif(HAS_TURBO_3, reason="libjpeg-turbo 3 decodes them")
def test_kinds_that_the_library_lacks():
    with pytest.raises(foveal.DecodeError, match=r"12-bit JPEG.* before libjpeg-turbo 3\.0"):
        foveal.decode_jpeg(sampled([(1, 1)], precision=12))
    with pytest.raises(foveal.DecodeError, match=r"lossless 8-bit JPEG.* libjpeg-turbo 3\.0"):
        foveal.decode_jpeg(lossless(np.zeros((2, 2, 1)), 8))


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (SOI + frame(8, 8, marker=0xC5), "hierarchical"),
        (SOI + frame(8, 8, marker=0xCB), "lossless arithmetic-coded"),
        (SOI + frame(8, 8, precision=16), "lossy 16-bit"),
        (sampled([(1, 1)] * 2), "2-channel"),
        (SOI + frame(8, 8, [(1, 1)] * 255), "255-channel"),
        (sampled([(3, 1), (2, 1), (2, 1)]), "fractional"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_kinds_that_no_library_has(file, name):
    with pytest.raises(foveal.DecodeError, match=f"{name} .*unsupported"):
        foveal.decode_jpeg(file)


@pytest.mark.filterwarnings("error::foveal.DamageWarning")
def test_collected_files(data, rng):
    folder = data / "jpeg"
    names = json.loads((folder / "expected.json").read_text())
    for name in [*names, *(str(path) for path in folder.rglob("*dnl.jpg"))]:
        file = (folder / name).read_bytes()
        info = foveal.probe_jpeg(file)
        is_lossless = info.process == "lossless"
        is_lacking = not HAS_TURBO_3 and (is_lossless or info.precision != 8)
        if is_lacking or (is_lossless and (info.arithmetic or info.color_space == "ycbcr")):
            with pytest.raises(foveal.DecodeError, match=r"(lossless|12-bit).*unsupported"):
                foveal.decode_jpeg(file)
            continue
        size = (info.display_height, info.display_width)
        assert foveal.decode_jpeg(file, color="unchanged").shape == (*size, info.channels), name
        assert_regions_are_crops(file, random_regions(rng, *size, 3))
        if name.endswith("x8_dnl.jpg"):
            file, original = (folder / name.replace("dnl", "grayscale")).read_bytes(), file
            assert_array_equal(foveal.decode_jpeg(original), pillow_pixels(file), name)
        elif info.precision == 8 and not name.endswith(("dnl.jpg", "standalone_tem.jpg")):
            for color in COLORS if size[0] * size[1] < 10**6 else ["rgb"]:
                image = foveal.decode_jpeg(file, color=color)
                assert np.array_equal(image, pillow_pixels(file, color)), name


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"color": "bgr"}, foveal.InvalidArgument, "color must be 'rgb', 'gray' or 'unchanged'"),
        ({"region": (0, 0, 1)}, foveal.InvalidArgument, r"region must be \(top, left, height"),
        ({"region": (0.0, 0, 1, 1)}, foveal.UnsupportedType, "region must be a sequence of int"),
        ({"region": (-1, 0, 1, 1)}, foveal.InvalidArgument, r"region .* got \(-1, 0, 1, 1\)"),
        ({"region": (0, 0, 0, 1)}, foveal.InvalidArgument, "region .* at least 1"),
        ({"region": (0, 1, 43, 61)}, foveal.InvalidArgument, "region .* height 43 and width 61"),
        ({"region": (2**63 - 1,) * 4}, foveal.InvalidArgument, "region must lie inside"),
        ({"max_pixels": 0}, foveal.InvalidArgument, "max_pixels must be at least 1, got 0"),
        ({"max_pixels": 43 * 61 - 1}, foveal.DecodeError, "source .* max_pixels = 2622"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=f"^decode_jpeg: {message}"):
        foveal.decode_jpeg(KINDS["gray"], **options)


def test_an_image_of_exactly_max_pixels():
    assert foveal.decode_jpeg(KINDS["gray"], max_pixels=43 * 61).shape == (43, 61, 3)


class TestInference:
    @pytest.mark.parametrize("color", COLORS)
    @pytest.mark.parametrize("region", [None, (50, 2, 3, 4)])
    def test_is_exact_for_a_file(self, color, region):
        file = oriented(KINDS["cmyk"], 6)
        image = foveal.decode_jpeg(file, color=color, region=region)
        spec = foveal.infer(foveal.decode_jpeg, file, color=color, region=region)
        assert spec == Spec(image.shape, "uint8")

    def test_bounds_any_file(self):
        source, side = Spec((None,), "uint8"), (1, 65500)
        assert foveal.infer("decode_jpeg", source).shape == (side, side, 3)
        spec = foveal.infer("decode_jpeg", source, color="unchanged", max_pixels=100)
        assert spec.shape == ((1, 100), (1, 100), (1, 4))
        assert foveal.infer("decode_jpeg", source, region=(9, 9, 5, 6)).shape == (5, 6, 3)

    @pytest.mark.parametrize(
        ("source", "options"),
        [
            (Spec((9,), "float32"), {}),
            (Spec((9, 9), "uint8"), {}),
            (Spec((0,), "uint8"), {}),
            (Spec(None, "uint8"), {"region": (65500, 0, 1, 1)}),
            (Spec(None, "uint8"), {"region": (5, 5, 5, 5), "max_pixels": 99}),
        ],
    )
    def test_refuses_what_no_file_allows(self, source, options):
        with pytest.raises(foveal.Error, match=r"^decode_jpeg: (source|region)"):
            foveal.infer("decode_jpeg", source, **options)


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_large_image_is_the_same_on_any_number_of_threads(rng, orientation):
    file = encoded(np.tile(picture(rng, 281, 257), (4, 4, 1)), orientation=orientation)
    expected = pillow_pixels(file)
    for threads in (1, 3):
        foveal.set_num_threads(threads)
        assert np.array_equal(foveal.decode_jpeg(file), expected)
        assert np.array_equal(
            foveal.decode_jpeg(file, region=(1, 3, 1026, 1025)), expected[1:1027, 3:1028]
        )
