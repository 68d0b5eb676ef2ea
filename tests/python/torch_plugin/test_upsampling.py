import pytest
import torch
import torch.nn.functional as F
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import foveal
from support.plugin import (
    assert_same,
    assert_same_outcome,
    assert_unchanged,
    both_ways,
    channels_last,
    gradients,
    outcome,
    reasons,
    served,
)

pytestmark = pytest.mark.filterwarnings("error::foveal.MismatchWarning")

# The operator, the number of axes and the options of each.
OPERATORS = [
    ("upsample_nearest2d", 2, {"mode": "nearest"}),
    ("upsample_nearest3d", 3, {"mode": "nearest"}),
    ("_upsample_nearest_exact2d", 2, {"mode": "nearest-exact"}),
    ("_upsample_nearest_exact3d", 3, {"mode": "nearest-exact"}),
    ("upsample_bilinear2d", 2, {"mode": "bilinear"}),
    ("upsample_trilinear3d", 3, {"mode": "trilinear"}),
    ("upsample_bicubic2d", 2, {"mode": "bicubic"}),
    ("_upsample_bilinear2d_aa", 2, {"mode": "bilinear", "antialias": True}),
    ("_upsample_bicubic2d_aa", 2, {"mode": "bicubic", "antialias": True}),
    ("_upsample_lanczos2d_aa", 2, {"mode": "lanczos", "antialias": True}),
]
each_operator = pytest.mark.parametrize(
    ("name", "axes", "options"),
    [pytest.param(*row, id=row[0]) for row in OPERATORS if hasattr(torch.ops.aten, row[0])],
)
DISAGREEMENT = "a scale at which torch's own kernels disagree"


LAYOUTS = [
    lambda x: x,
    channels_last,
    lambda x: F.pad(x, (1, 2))[..., 1:-2],
    lambda x: channels_last(F.pad(x, (1, 2)))[..., 1:-2],
    lambda x: channels_last(x)[0][None],
    lambda x: channels_last(x.mT)[0].mT[None],
    lambda x: x.mT.contiguous().mT,
    lambda x: x[:, :1].expand_as(x),
]


@st.composite
def calls(draw, axes, options):
    """A tensor of levels, and the rest of the options."""
    lengths = st.integers(1, 70 if axes == 2 else 14)
    shape = [draw(st.integers(1, 2)), draw(st.sampled_from([1, 2, 3, 4, 9, 17]))]
    shape += [draw(lengths) for _ in range(axes)]
    options = dict(options)
    if draw(st.booleans()):
        options["size"] = [draw(lengths) for _ in range(axes)]
    else:
        scales = st.sampled_from([1.0, 2.0, 3.0, 0.5, 1.7, 1.01, 0.37])
        options["scale_factor"] = [max(draw(scales), 1.001 / length) for length in shape[2:]]
    if options["mode"] in ("bilinear", "trilinear", "bicubic"):
        options["align_corners"] = draw(st.booleans())
    torch.manual_seed(0)
    return torch.randint(256, shape), draw(st.sampled_from(LAYOUTS)), options


def assert_served(name):
    assert served(f"aten::{name}") == 1 or reasons(f"aten::{name}") == {DISAGREEMENT: 1}


@each_operator
@settings(max_examples=40, phases=[Phase.generate])
@given(data=st.data())
def test_floats_and_their_gradients(name, axes, options, data):
    levels, layout, options = data.draw(calls(axes, options))
    dtype = data.draw(st.sampled_from([torch.float32, torch.float64]))
    x = layout(levels.to(dtype) / 255)
    atol = 2e-5 if dtype is torch.float32 else 1e-12
    theirs, ours = both_ways(
        lambda: gradients(lambda x: F.interpolate(x, **options), x), verify=True
    )
    assert_same(ours[0], theirs[0], atol=0 if "nearest" in name else atol)
    assert_same(ours[1], theirs[1], atol=atol * max(1, float(theirs[1].abs().max())))
    assert_served(name)
    assert_served(f"{name}_backward")


@each_operator
@settings(max_examples=40, phases=[Phase.generate])
@given(data=st.data())
def test_bytes_are_torchs_own(name, axes, options, data):
    levels, layout, options = data.draw(calls(axes, options))
    x = layout(levels.byte())
    if x.shape[-1] == 1:  # torch steps by that axis' stride from row to row, and out of bounds.
        x = x.clone(memory_format=torch.contiguous_format)
    assert_same_outcome(lambda: F.interpolate(x, **options))
    if name != "upsample_trilinear3d":
        assert_served(name)


@each_operator
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision(name, axes, options, dtype):
    x = torch.rand(2, 3, *[6] * axes).to(dtype)
    for size in (12, 7):
        theirs, ours = both_ways(lambda s=size: F.interpolate(x, s, **options), verify=True)
        if isinstance(theirs, Exception):
            assert repr(ours) == repr(theirs)
        else:
            assert_same(ours, theirs, atol=2 * torch.finfo(dtype).eps)


@each_operator
@pytest.mark.parametrize("odd", [float("nan"), float("inf"), 3e38])
def test_values_that_are_not_finite_spread_as_in_torch(name, axes, options, odd):
    inputs = torch.rand(6, 1, 2, *[6] * axes)
    for place, x in enumerate(inputs):
        x[0, 0, ..., place, 5 - place] = odd
    sizes = 2, 6, 11, 18, [6] * (axes - 1) + [2], [2] * (axes - 1) + [6]
    assert_unchanged(
        lambda: [F.interpolate(x, size, **options) for x in inputs for size in sizes], atol=1e-5
    )


@each_operator
def test_errors_and_empty_batches_are_the_originals(name, axes, options):
    x = torch.rand(2, 3, *[4] * axes)
    for y, size in (x, 0), (x, -1), (x, 2**31), (x[:0], 3), (x[:, :0], 3), (x[..., :0], 3):
        assert_same_outcome(lambda y=y, s=size: F.interpolate(y, s, **options))
        assert served(f"aten::{name}") == 0
    for dtype in (torch.int32, torch.bool, torch.complex64):
        assert_same_outcome(lambda d=dtype: F.interpolate(x.to(d), 3, **options))
    corners = [False] * ("nearest" not in name)
    backward = getattr(torch.ops.aten, f"{name}_backward")
    for size, shape in ([5] * axes, x.shape), ([4] * axes, x.shape[1:]), ([4], x.shape):
        assert_unchanged(lambda s=size, t=shape: backward(x, s, t, *corners), raises=True)


def test_under_torchs_modes():
    x = torch.rand(2, 3, 5, 7, dtype=torch.float64)

    def enlarge(x):
        return F.interpolate(x, (9, 8), mode="bilinear")

    for call in (
        lambda: torch.vmap(enlarge)(x[:, None]),
        lambda: torch.func.jvp(enlarge, (x,), (x,)),
        lambda: torch.func.grad(lambda x: enlarge(x).square().sum())(x),
        lambda: torch.inference_mode()(enlarge)(x),
        lambda: torch.autocast("cpu")(enlarge)(x.float()),
        lambda: enlarge(x._neg_view()),
    ):
        assert_unchanged(call, atol=1e-6)
        assert served("aten::upsample_bilinear2d") >= 1
    with foveal.enabled(thresholds=False):
        assert torch.autograd.gradgradcheck(enlarge, x[:1, :1].requires_grad_(), fast_mode=True)
        assert not isinstance(outcome(lambda: enlarge(x).resize_(10**4)), Exception)


@each_operator
@settings(max_examples=15, phases=[Phase.generate])
@given(data=st.data())
def test_with_thresholds(name, axes, options, data):
    levels, layout, options = data.draw(calls(axes, options))
    x = layout(levels / 255)
    assert_unchanged(
        lambda: gradients(lambda x: F.interpolate(x, **options), x), atol=1e-3, thresholds=True
    )
    for bad in (x.int(), x[:, :0]):
        assert_same_outcome(lambda y=bad: F.interpolate(y, **options), thresholds=True)


def test_a_small_call_goes_to_the_original():
    x = torch.rand(1, 1, 4, 4)

    def enlarge(x):
        return F.interpolate(x, 8, mode="bilinear")

    for call in (
        lambda: gradients(enlarge, x),
        lambda: torch.inference_mode()(enlarge)(x),
        lambda: torch.func.jvp(enlarge, (x,), (x,)),
        lambda: torch.vmap(enlarge)(x[None]),
        lambda: enlarge(x)._version,
    ):
        theirs, ours = both_ways(call, thresholds=True)
        assert_same(ours, theirs)
        assert list(reasons("aten::upsample_bilinear2d")) == ["too small to gain"]


@pytest.mark.parametrize("shape", [(1, 1, 2, 20000), (1, 32, 2000, 1)], ids=str)
def test_a_signal_along_one_axis_goes_to_the_original(shape):
    x, size = torch.rand(shape), [length + length // 2 for length in shape[2:]]
    assert_unchanged(lambda: F.interpolate(x, size, mode="bilinear"), thresholds=True)
    assert reasons("aten::upsample_bilinear2d") == {"the original is as fast": 1}
