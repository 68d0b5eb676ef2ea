"""torchvision's transforms on tensors, v1 and v2."""

import functools
import itertools
import pkgutil

import numpy as np
import pytest
import torch
from torchvision import transforms, tv_tensors
from torchvision.transforms import functional as F1
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F2

import foveal
from foveal.torch._compare import compare_metadata
from support.plugin import (
    assert_same,
    assert_same_outcome,
    assert_unchanged,
    both_ways,
    gradients,
    reasons,
    served,
)

pytestmark = pytest.mark.filterwarnings("error::foveal.MismatchWarning")

MEAN, STD = (0.485, 0.456, 0.406), [0.229, 0.224, 0.225]
either_version = pytest.mark.parametrize("F", [F1, F2], ids=["v1", "v2"])
either_dtype = pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)

# A call of each, and whether its floats are sums that may round differently.
CALLS = {
    "normalize": (lambda F, x: F.normalize(x, MEAN[: x.shape[-3]], STD[: x.shape[-3]]), False),
    "convert_image_dtype": (lambda F, x: F.convert_image_dtype(x, other_dtype(x)), False),
    "adjust_brightness": (lambda F, x: F.adjust_brightness(x, 1.3), False),
    "adjust_contrast": (lambda F, x: F.adjust_contrast(x, 0.7), False),
    "adjust_saturation": (lambda F, x: F.adjust_saturation(x, 1.9), False),
    "adjust_hue": (lambda F, x: F.adjust_hue(x, -0.21), False),
    "rgb_to_grayscale": (lambda F, x: F.rgb_to_grayscale(x, 3), False),
    "adjust_sharpness": (lambda F, x: F.adjust_sharpness(x, 1.8), True),
    "autocontrast": (lambda F, x: F.autocontrast(x), False),
    "equalize": (lambda F, x: F.equalize(x), False),
    "solarize": (lambda F, x: F.solarize(x, 0.4 if x.is_floating_point() else 99.5), False),
    "gaussian_blur": (lambda F, x: F.gaussian_blur(x, [5, 3], [1.1, 0.7]), True),
}
each_call = pytest.mark.parametrize("name", CALLS)
MAY_DECLINE_A_BATCH_OF_ONE = {
    (F1, "rgb_to_grayscale"),
    (F2, "rgb_to_grayscale"),
    (F1, "adjust_hue"),
    (F2, "autocontrast"),
}


def is_valid(F, name, dtype):
    return (F, name) != (F1, "equalize") if dtype.is_floating_point else name != "normalize"


def row(name):
    return f"torchvision.transforms.{name}"


def other_dtype(x):
    return torch.uint8 if x.is_floating_point() else torch.float32


def images(*shape, dtype=torch.float32):
    return torch.rand(shape) if dtype.is_floating_point else torch.randint(256, shape, dtype=dtype)


def pixels(*shape, dtype=torch.float32):
    return images(*shape, dtype=dtype).movedim(-3, -1).contiguous().movedim(-1, -3)


def usual_layouts(dtype):
    for make, batch in itertools.product((images, pixels), ((), (1,), (2,))):
        whole = make(*batch, 3, 23, 41, dtype=dtype)
        yield from (whole, whole[..., 2:-1, 3:-5])
    yield pixels(3, 23, 41, dtype=dtype)[None]


def odd_layouts(dtype):
    for make in (images, pixels):
        for shape in (1, 9, 20), (2, 1, 9, 20), (2, 2, 3, 9, 20), (3, 1, 20), (3, 20, 1), (3, 1, 1):
            yield make(*shape, dtype=dtype)
        whole = make(4, 3, 18, 22, dtype=dtype)
        yield from (whole.mT, whole[0].mT, whole[::2], whole[..., ::2], whole[:, :1], whole[:0])
        yield from (whole[:3].transpose(0, 1), whole[:, :1].expand_as(whole), whole[0, 0])
        yield from (whole[0].expand_as(whole), make(4, 6, 20, dtype=dtype), whole[..., :3, :3])


@either_version
@either_dtype
@each_call
def test_values_and_strides(F, dtype, name):
    call, rounds = CALLS[name]
    atol = 1e-6 if rounds and dtype.is_floating_point else 0
    for x in usual_layouts(dtype) if is_valid(F, name, dtype) else ():
        assert_unchanged(lambda x=x: call(F, x), atol=atol, verify=True)
        is_lone = len(x) == 1 and (F, name) in MAY_DECLINE_A_BATCH_OF_ONE
        assert served(row(name)) == 1 or (is_lone and reasons(row(name)) == {"unusual strides": 1})
    for x in odd_layouts(dtype):
        theirs, ours = both_ways(lambda x=x: call(F, x))
        if isinstance(theirs, Exception):
            assert repr(ours) == repr(theirs)
        else:
            assert compare_metadata(ours, theirs).problem is None, x.stride()
            torch.testing.assert_close(ours, theirs, rtol=0, atol=atol)
            assert (ours is x) == (theirs is x)


@either_version
@pytest.mark.parametrize("name", ["brightness", "contrast", "saturation", "hue", "sharpness"])
def test_factors(F, name, rng):
    adjust = getattr(F, f"adjust_{name}")
    factors = [-0.5, 0, 0.5, *rng.uniform(-0.5, 0.5, 4)]
    factors = factors if name == "hue" else [0.0, 1.0, 300.0, *rng.uniform(0, 2, 4)]
    # Few levels make many greys and ties, and many pixels make sums that round.
    samples = [images(3, 300, 301, dtype=torch.uint8), images(3, 40, 50, dtype=torch.uint8) // 86]
    if name != "sharpness":
        samples += [images(3, 100, 101), (images(3, 40, 50) * 3).floor() / 2]
    for x in samples:
        assert_unchanged(lambda x=x: [adjust(x, factor) for factor in factors])
        assert served(row(f"adjust_{name}")) == len(factors)
    for whole in (0, 1, 2):
        assert_same_outcome(lambda f=whole: adjust(samples[0], f))
    for bad in (-0.6, float("nan"), float("inf"), "1", None, torch.tensor(0.25)):
        assert_same_outcome(lambda f=bad: adjust(samples[1], f))
        assert served(row(f"adjust_{name}")) == 0


@pytest.mark.slow
@either_version
def test_every_colour(F):
    levels = torch.arange(256, dtype=torch.uint8)
    for reds in levels.split(16):
        x = torch.stack(torch.meshgrid(reds, levels, levels, indexing="ij")).flatten(1, 2)
        assert_unchanged(lambda x=x: (F.adjust_hue(x, 0.083), F.adjust_saturation(x, 1.21)))


@either_version
@each_call
def test_values_beyond_the_range(F, name):
    call, rounds = CALLS[name]
    for odd in (-3.0, 7.5, 1e38, float("inf"), -float("inf"), float("nan")):
        x = images(3, 12, 21)
        x[0, 3, 4] = x[1, 0, 20] = x[:, 8, 8] = odd
        raises = not is_valid(F, name, x.dtype)
        assert_unchanged(lambda x=x: call(F, x), atol=1e-6 * rounds, raises=raises)


@either_version
@either_dtype
def test_tones_on_every_target(F, dtype, simd_target):
    names = [n for n in ("autocontrast", "equalize", "solarize") if is_valid(F, n, dtype)]
    shapes = (3, 2, 2), (3, 3, 23), (9, 3, 7, 33), (9, 3, 4, 131), (3, 260, 257)
    for name, make, shape in itertools.product(names, (images, pixels), shapes):
        x = make(*shape, dtype=dtype)
        x.copy_(x * torch.rand(*shape[:-2], 1, 1))
        views = [x]
        if len(shape) == 4:
            x[0] = x.max()
            views += [x[..., 1:, 1:], x[..., ::2]]
        assert_unchanged(lambda n=name, v=views: [CALLS[n][0](F, y) for y in v])
        assert served(row(name)) >= min(len(views), 2)


@either_version
def test_autocontrast_of_every_span(F):
    ends = torch.combinations(torch.arange(256, dtype=torch.uint8), with_replacement=True)
    levels = torch.arange(256, dtype=torch.uint8).clamp(ends[:, :1], ends[:, 1:])
    assert_unchanged(lambda: F.autocontrast(levels.view(-1, 1, 16, 16)))
    assert served(row("autocontrast")) == 1


@either_version
def test_autocontrast_of_odd_floats(F, simd_target):
    odd = torch.tensor([0, 1e-45, 1e-39, 0.5, -3e38, 3e38, torch.inf, -torch.inf, torch.nan])
    pairs = torch.cartesian_prod(odd, odd)
    for make, place in itertools.product((images, pixels), (0, 17, 29)):
        x = make(27, 3, 2, 30)
        x[:] = pairs[:, 0].view(27, 3, 1, 1)
        x[..., 1, place] = pairs[:, 1].view(27, 3)
        assert_unchanged(lambda x=x: F.autocontrast(x))
        assert served(row("autocontrast")) == 1


@either_version
def test_equalize_of_lopsided_histograms(F):
    x = torch.full((4, 1, 32, 32), 200, dtype=torch.uint8)
    for plane, darker in zip(x, (0, 254, 255, 1023), strict=True):
        plane.view(-1)[:darker] = images(darker, dtype=torch.uint8) // 2
    assert_unchanged(lambda: F.equalize(x))
    assert served(row("equalize")) == 1


@either_version
def test_solarize_thresholds(F):
    levels = torch.arange(256, dtype=torch.uint8).view(1, 16, 16)
    for x, thresholds in (
        (levels, (0, 0.0, 1e-60, 128, 127.5, 128.000001, 128.0001, np.float64(3), 255, True)),
        (levels, (np.int64(100), np.uint8(255), np.float32(99.5))),
        (levels / 255, (0, 0.2, 0.6, 0.2 + 1e-9, 1, np.float32(0.2))),
    ):
        assert_unchanged(lambda x=x, ts=thresholds: [F.solarize(x, threshold=t) for t in ts])
        assert served(row("solarize")) == len(thresholds)
        for other in (-1, -0.5, 256, float("nan"), "1", None, torch.tensor(0.25)):
            assert_same_outcome(lambda x=x, t=other: F.solarize(x, t))
            assert served(row("solarize")) == 0


@either_version
def test_augmix_is_served_on_its_batches_of_one(F):
    steps = (v2 if F is F2 else transforms).AugMix(mixture_width=20)
    x = pixels(3, 24, 31, dtype=torch.uint8)

    def run():
        torch.manual_seed(0)
        return steps(x)

    assert_unchanged(run)
    for name in "autocontrast", "equalize", "solarize", "adjust_contrast", "adjust_sharpness":
        assert served(row(name))
        assert not reasons(row(name))


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_to_tensor_of_an_array(rng):
    array = rng.integers(256, size=(23, 41, 3), dtype=np.uint8)
    for view in array, array[2:, 3:-1], array[::2]:
        assert_unchanged(lambda v=view: F1.to_tensor(v), verify=True)
        assert served(row("to_tensor")) == 1
    frozen = np.broadcast_to(array, array.shape)
    others = array[::-1], array[..., ::-1], array[..., 0], array[..., :1], array[:1], array[None]
    for other in (*others, array[:0], array[0, 0], array / 2, array.view(np.int8), frozen):
        assert_same_outcome(lambda o=other: F1.to_tensor(o))
        assert served(row("to_tensor")) == 0


@either_dtype
def test_to_pil_image(dtype):
    x = images(3, 23, 41, dtype=dtype)
    calls = [(x, None, 1), (x[:, 2:, 3:-1], "RGB", 1), (x[:1].expand_as(x), None, 1), (x, "HSV", 0)]
    calls += [(y, None, 0) for y in (x[:1], x[0], x[None], x.mT, pixels(3, 9, 9, dtype=dtype))]
    for image, mode, count in (*calls, (x, "L", 0), (np.zeros((9, 9, 3), np.uint8), None, 0)):
        theirs, ours = both_ways(lambda i=image, m=mode: F1.to_pil_image(i, m), verify=True)
        if isinstance(theirs, Exception):
            assert repr(ours) == repr(theirs)
        else:
            assert (ours, ours.readonly) == (theirs, theirs.readonly)
        assert served(row("to_pil_image")) == count


def test_to_pil_image_leaves_warning_to_the_original():
    x = images(3, 23, 41)
    x[1, 2, 3] = torch.nan
    with pytest.warns(RuntimeWarning) as caught:
        theirs, ours = both_ways(lambda: F1.to_pil_image(x))
    assert ours == theirs
    assert [warning.filename for warning in caught] == [F1.__file__] * 2


@either_version
@pytest.mark.parametrize("size", [3, 9, 23])
def test_blurred_bytes_are_torchvisions_even_at_ties(F, size):
    for make, sigma in itertools.product((images, pixels), (0.1, 0.8493218, 2.0, 30.0)):
        x = make(2, 3, 60, 70, dtype=torch.uint8)
        assert_unchanged(lambda x=x, s=sigma: [F.gaussian_blur(y, size, s) for y in (x, x[0])])
        assert served(row("gaussian_blur")) == 2


@either_version
def test_one_channel_of_floats_passes_verification(F):
    """torch convolves it with another kernel, which rounds otherwise."""
    x = images(1, 47, 13)
    assert_unchanged(lambda: F.adjust_sharpness(x, sharpness_factor=0.5), atol=1e-6, verify=True)
    assert foveal.stats()[row("adjust_sharpness")]["verified"] == 1


@pytest.mark.parametrize(
    ("F", "name", "callee"),
    [
        (F1, "adjust_contrast", "torchvision.transforms._functional_tensor.rgb_to_grayscale"),
        (F1, "gaussian_blur", "torchvision.transforms._functional_tensor._get_gaussian_kernel1d"),
        (F1, "normalize", "torchvision.transforms._functional_tensor.normalize"),
        (F2, "adjust_saturation", "torchvision.transforms.v2.functional._color._blend"),
        (F2, "adjust_hue", "torch.stack"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." not in value else "",
)
def test_a_function_that_the_program_has_replaced_runs(F, name, callee, monkeypatch):
    call, x, theirs = CALLS[name][0], images(3, 12, 21), pkgutil.resolve_name(callee)

    @functools.wraps(theirs)
    def halved(*arguments, **keywords):
        return theirs(*arguments, **keywords) / 2

    with foveal.enabled(thresholds=False):
        before = call(F, x)
        with monkeypatch.context() as patch:
            patch.setattr(callee, halved)
            assert not torch.allclose(call(F, x), before)
        assert torch.equal(call(F, x), before)
    assert served(row(name)) == 2
    assert reasons(row(name)) == {f"the program has replaced {theirs.__name__}": 1}


@either_version
def test_blur_arguments(F):
    x = images(3, 12, 21)
    for options in (5, None), ([3, 7], [2]), ((1, 1), 1), (23, (0.5, 4)):
        assert_unchanged(lambda o=options: F.gaussian_blur(x, *o), atol=1e-6, verify=True)
        assert served(row("gaussian_blur")) == 1
    for options in (4, 1.0), (-3, 1.0), (25, 1.0), (3, 0), ([3], 1), (3, [1, 2, 3]), (3, "1"):
        assert_unchanged(lambda o=options: F.gaussian_blur(x, *o), raises=True)
    assert_unchanged(lambda: F.gaussian_blur(x, [True, 3], 1.0), raises=True)


@either_version
def test_means_and_deviations_in_any_form(F):
    x = pixels(3, 12, 21)
    forms = [2, 0.5, [0.5], (1, 2, 3), np.array(STD), np.float32(STD), torch.tensor(STD)]
    forms += [torch.tensor(STD).double()[:, None, None], torch.tensor(0.3), torch.tensor([1, 2, 3])]
    for form in forms:
        assert_unchanged(lambda f=form: [F.normalize(x, f, STD), F.normalize(x, mean=MEAN, std=f)])
        assert served(row("normalize")) == 2
    others = [0, [1, 0, 1], [1e-60], [1e60], [1, 2], [], None, torch.rand(12, 21), [[0.5]], [1j]]
    for other in (*others, torch.rand(1, 3, 1, 1), torch.ones(3, requires_grad=True)):
        assert_same_outcome(lambda o=other: F.normalize(x, MEAN, o))
        assert served(row("normalize")) == 0


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 13, 200])
def test_normalize_takes_any_number_of_channels(channels, simd_target):
    mean, std = torch.rand(2, channels) + 0.1
    for x in images(2, channels, 5, 7), pixels(2, channels, 5, 7), pixels(channels, 37, 23):
        assert_unchanged(lambda x=x: F2.normalize(x, mean, std))
        assert served(row("normalize")) == 1


@either_version
def test_normalize_in_place(F):
    x = images(3, 12, 21)
    expected = F.normalize(x, MEAN, STD)
    loss = (torch.ones(21, requires_grad=True) * x).sum()
    with foveal.enabled(verify=True):
        assert F.normalize(x, MEAN, STD, inplace=True) is x
    assert served(row("normalize")) == 1
    assert_same(x, expected)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        inferred = x.clone()
    for refused in (inferred, x[:1].expand_as(x)):
        assert_unchanged(lambda r=refused: F.normalize(r, MEAN, STD, True), raises=True)


@either_version
def test_every_level_is_converted(F, simd_target):
    levels = torch.arange(256, dtype=torch.uint8).repeat(3)[:-1]
    assert_unchanged(lambda: F.convert_image_dtype(F.convert_image_dtype(levels), torch.uint8))
    assert served(row("convert_image_dtype")) == 2


@either_version
@each_call
def test_subclasses_keep_their_types(F, name):
    class Own(torch.Tensor):
        pass

    call, rounds = CALLS[name]
    x = images(2, 3, 12, 21)
    for wrapped in tv_tensors.Image(x), tv_tensors.Video(x), x.as_subclass(Own):
        theirs, ours = both_ways(lambda w=wrapped: call(F, w))
        assert type(ours) is type(theirs)
        if not isinstance(theirs, TypeError):  # v2 has no grey videos.
            assert_same(ours, theirs, atol=1e-6 * rounds)
            if F is F2 and type(wrapped) is not Own and name != "convert_image_dtype":
                assert served(row(name)) == 1


@either_version
@each_call
@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_what_torch_must_see_goes_to_the_original(F, name):
    call, x = CALLS[name][0], images(3, 12, 21)
    calls = [
        lambda: gradients(lambda x: call(F, x), x),
        lambda: torch.vmap(lambda x: call(F, x))(x[None]),
        *(lambda y=y: call(F, y) for y in (x.double(), x.half(), x.to("meta"), x.to_sparse())),
    ]
    for other in calls:
        assert_same_outcome(other)
        assert served(row(name)) == 0
    with torch.autocast("cpu"):
        assert_same_outcome(lambda: call(F, x))
    torch.set_default_dtype(torch.float64)
    try:
        assert_same_outcome(lambda: call(F, (x * 255).byte()))
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_pipeline_keeps_its_random_numbers_and_compiles():
    finish = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    steps = v2.Compose([v2.ColorJitter(0.4, 0.4, 0.2, 0.1), v2.GaussianBlur(5), finish])
    x = pixels(3, 64, 64, dtype=torch.uint8)

    def run():
        torch.manual_seed(1)
        return steps(x), torch.rand(1)

    assert_unchanged(run)
    assert served(row("normalize")) == served(row("adjust_hue")) == 1

    def ending(x):
        return F2.normalize(F2.adjust_hue(F2.to_dtype(x, scale=True), 0.1), MEAN, STD)

    def compiled():
        torch.compiler.reset()
        return torch.compile(ending, backend="eager", fullgraph=True)(x)

    assert_unchanged(compiled)
