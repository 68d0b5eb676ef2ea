"""Images get torch's very bits from `interpolate`, and so its pixels from `Resize`."""

import itertools
import os
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torchvision import transforms
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import _functional_tensor as v1

import foveal
from foveal import _core
from foveal._takeover import AS_FAST
from foveal.torch._overrides import upsampling_order
from support.guarded import guarded
from support.plugin import (
    assert_same,
    assert_same_outcome,
    assert_unchanged,
    channels_last,
    each_both_ways,
    reasons,
    served,
)

pytestmark = [
    pytest.mark.filterwarnings("error::foveal.MismatchWarning"),
    pytest.mark.skipif(
        torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"),
        reason="the order of torch's sums is known for x86-64 with AVX2",
    ),
]

RESIZE = "torchvision.transforms.resize"
FILTERS = [
    ("upsample_bilinear2d", "bilinear", False),
    ("upsample_bicubic2d", "bicubic", False),
    ("_upsample_bilinear2d_aa", "bilinear", True),
    ("_upsample_bicubic2d_aa", "bicubic", True),
    ("_upsample_lanczos2d_aa", "lanczos", True),
]
each_filter = pytest.mark.parametrize(
    ("name", "mode", "antialias"),
    [pytest.param(*row, id=row[0]) for row in FILTERS if hasattr(torch.ops.aten, row[0])],
)


LAYOUTS = [
    lambda x: x,
    channels_last,
    lambda x: F.pad(x, (1, 2))[..., 1:-2],
    lambda x: channels_last(x)[0][None],
    lambda x: channels_last(F.pad(x, (1, 2, 1, 1)))[0, :, 1:-1, 1:-2][None],
    lambda x: x.mT.contiguous().mT,
    lambda x: x[:, :1].expand_as(x),
]


@pytest.fixture(params=[1, 2], ids=["serial", "parallel"])
def torch_threads(request):
    """On one thread, torch takes another kernel for RGB."""
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


def images_and_sizes():
    """Levels in each layout, with a size for each that is not their own."""
    draw = random.Random(0)
    torch.manual_seed(0)
    for channels, layout, _ in itertools.product((1, 2, 3, 4), LAYOUTS, range(3)):
        height, width, *size = (draw.randint(1, draw.choice([4, 40, 250])) for _ in range(4))
        size = [height if draw.random() < 0.2 else size[0], size[1] + 1]
        if size != [height, width]:
            yield layout(torch.randint(256, (2, channels, height, width), dtype=torch.uint8)), size


@each_filter
def test_images_of_floats(name, mode, antialias, simd_target, torch_threads):
    def call(place, levels, size):
        corners = place % 3 == 0 and mode != "lanczos"
        x = torch.empty_strided(levels.shape, levels.stride())
        x.as_strided([x.untyped_storage().nbytes() // 4], [1]).normal_()
        return lambda: F.interpolate(x, size, None, mode, corners, antialias=antialias)

    calls = [call(place, *pair) for place, pair in enumerate(images_and_sizes())]
    for theirs, ours in each_both_ways(calls):
        assert_same(ours, theirs, atol=1e-4 if simd_target == "SSE4" else 0)
        assert served(f"aten::{name}") == 1


@each_filter
def test_large_images_and_many_planes(name, mode, antialias, torch_threads):
    torch.manual_seed(0)
    photo = torch.rand(1, 3, 375, 1203)
    for x, options in (
        (photo, {"size": (224, 224)}),
        (photo, {"size": (9, 8)}),
        (channels_last(photo), {"scale_factor": 1.3}),
        (torch.rand(2, 21, 33, 47), {"size": (70, 64)}),
        (torch.rand(300, 3, 9, 9), {"size": (7, 6)}),
    ):
        assert_unchanged(
            lambda x=x, o=options: F.interpolate(x, mode=mode, antialias=antialias, **o)
        )
        assert served(f"aten::{name}") == 1


@each_filter
def test_a_width_that_stays(name, mode, antialias, torch_threads):
    torch.manual_seed(0)
    for layout, width, height in itertools.product(LAYOUTS, (1, 2, 7, 300), (9, 150)):
        x = layout(torch.randn(2, 3, 70, width))
        assert_unchanged(
            lambda x=x, s=(height, width): F.interpolate(x, s, mode=mode, antialias=antialias)
        )
        assert served(f"aten::{name}") == 1


@pytest.mark.parametrize(
    ("mode", "image", "size"),
    [
        ("bilinear", torch.zeros(1, 2, 3000, 16), (1500, 8)),
        ("bilinear", channels_last(torch.zeros(1, 3, 12, 2000)), (6, 1000)),
        ("bilinear", torch.zeros(1, 1, 600, 1600)[..., ::2], (220, 290)),
        ("bicubic", torch.zeros(1, 3, 500, 600).mT, (80, 70)),
    ],
    ids=["narrow", "few lines", "gaps", "transposed"],
)
def test_images_on_which_torch_is_as_fast_are_declined(mode, image, size):
    assert_unchanged(lambda: F.interpolate(image, size, mode=mode), thresholds=True)
    assert reasons(f"aten::upsample_{mode}2d") == {AS_FAST: 1}


def test_narrow_planes_of_many_channels_are_declined():
    planes = torch.rand(2, 64, 6, 6)
    assert_unchanged(lambda: F.interpolate(planes, (13, 13), mode="bilinear"), thresholds=True)
    assert reasons("aten::upsample_bilinear2d") == {AS_FAST: 1}


@pytest.mark.parametrize("size", [(16, 32), (28, 6)], ids=["same width", "narrow"])
def test_gradients_on_which_torch_is_as_fast_are_declined(size):
    backward, grad = torch.ops.aten.upsample_bilinear2d_backward, torch.rand(8, 21, *size)
    assert_unchanged(lambda: backward(grad, size, [8, 21, 64, 32], False), thresholds=True)
    assert reasons("aten::upsample_bilinear2d_backward") == {AS_FAST: 1}
    assert_unchanged(lambda: backward(grad, size, [], False), thresholds=True, raises=True)


def test_the_reduction_of_a_few_long_rows_is_declined():
    rows = torch.zeros(1, 1, 2, 20000, dtype=torch.uint8)
    assert_unchanged(lambda: v1.resize(rows, [2, 64], "bicubic", True), thresholds=True)
    assert reasons(RESIZE) == reasons("aten::_upsample_bicubic2d_aa") == {AS_FAST: 1}


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear", "bicubic"])
@pytest.mark.parametrize("antialias", [False, True])
def test_v1_resizes_bytes_without_floats(mode, antialias, torch_threads):
    pairs = [(x[0] if len(x) == 1 else x, size) for x, size in images_and_sizes()]
    calls = [lambda x=x, s=size: v1.resize(x, s, mode, antialias) for x, size in pairs]
    count = 0
    for theirs, ours in each_both_ways(calls, verify=True):
        assert_same(ours, theirs)
        count += served(RESIZE)
    assert count > 0.8 * len(calls)


@pytest.mark.parametrize("library", [transforms, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
def test_a_loaders_transforms(library, dtype, simd_target):
    if simd_target == "SSE4":
        pytest.skip("it has no multiply-add")
    torch.manual_seed(0)
    image = torch.randint(256, (240, 320, 3)).to(dtype).permute(2, 0, 1)
    modes = InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC

    def transform():
        torch.manual_seed(0)
        return [
            kind(size, interpolation=mode, antialias=antialias)(image)
            for kind, size in ((library.Resize, 300), (library.RandomResizedCrop, 160))
            for mode, antialias in itertools.product(modes, (False, True))
        ]

    assert_unchanged(transform, thresholds=True)
    assert served(RESIZE) == (12 if library is transforms and dtype is torch.uint8 else 0)


def test_v1_gives_no_view():
    image = torch.randint(256, (3, 20, 30), dtype=torch.uint8)
    assert_unchanged(lambda: v1.resize(image, [31, 17]).detach_())
    assert served(RESIZE) == 1


def test_v1_leaves_odd_arguments_to_the_original():
    image = torch.randint(256, (3, 20, 30), dtype=torch.uint8)
    for arguments in (
        (image, [0, 5]),
        (image, [5, 2**40]),
        (image, [5]),
        (image, 5),
        (image, [5.0, 5.0]),
        (image, [5, 5], "area"),
        (image, [5, 5], ["bilinear"]),
        (image, [5, 5], "bilinear", 1),
        (image[:, :0], [5, 5]),
        (image[0], [5, 5]),
        (image[None, None], [5, 5]),
        (image.repeat(3, 1, 1), [20, 30]),
        (image.to("meta"), [5, 5], "no such mode"),
        (None, [5, 5]),
        (image,),
    ):
        assert_same_outcome(lambda a=arguments: v1.resize(*a))
        assert served(RESIZE) == 0


def test_an_order_that_is_not_torchs_is_found_out(monkeypatch):
    monkeypatch.setattr(upsampling_order, "_SMALL_SIDES", 127)
    image = torch.randint(256, (1, 3, 20, 30), dtype=torch.uint8)
    assert_unchanged(lambda: v1.resize(image, [31, 17], "bilinear", False), atol=1)
    assert reasons(RESIZE) == {"floats that torch sums in another order": 1}
    assert served("aten::upsample_bilinear2d") == 1


def test_a_torch_without_multiply_adds_is_still_served():
    program = """
import torch, foveal
x = torch.rand(1, 3, 200, 300)
with foveal.enabled(verify=True):
    torch.nn.functional.interpolate(x, (90, 130), mode="bicubic", antialias=True)
row = foveal.stats()["aten::_upsample_bicubic2d_aa"]
assert (row["verified"], row["mismatches"]) == (1, 0), row
"""
    environment = {**os.environ, "ATEN_CPU_CAPABILITY": "default"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.float16, torch.float32, torch.float64], ids=str
)
def test_nearest_pixels_of_many_rows(dtype, simd_target):
    torch.manual_seed(0)
    for channels, width, new_width in itertools.product((1, 2, 3), (2, 5, 16, 37), (1, 7, 33, 90)):
        x = channels_last(torch.randint(256, (2, channels, 35, width)).to(dtype))
        theirs = F.interpolate(x, (41, new_width), mode="nearest-exact")
        assert torch.equal(foveal.resize(x, (41, new_width), mode="nearest"), theirs)


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_nothing_is_touched_outside_the_images(side, dtype, simd_target):
    def image(channels, size, is_last):
        shape = (2, *size, channels) if is_last else (2, channels, *size)
        values = guarded(np.ones(shape, dtype), side)
        return values.transpose(0, 3, 1, 2) if is_last else values

    ways = ("linear", False, "corners"), ("cubic", False, "axes"), ("cubic", True, "axes")
    layouts = (False, False), (True, False), (True, True)
    for channels, width, new_width, (reads_pixels, writes_pixels) in itertools.product(
        (1, 2, 3), (1, 3, 17), (1, 3, 5, 41), layouts
    ):
        x = image(channels, (33, width), reads_pixels)
        out = image(channels, (35, new_width), writes_pixels)
        for filter, antialias, order in (*ways, ("nearest", False, "any")):
            out[...] = 0
            assert _core.upsample_like_torch(x, filter, antialias, False, [], False, order, out)
            assert np.abs(out - 1.0).max() < 1e-5
