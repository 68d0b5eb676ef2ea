"""deformable_attention against torch's grid_sample in float64."""

import math

import numpy as np
import pytest

import foveal
from foveal import _core
from support.guarded import guarded

torch = pytest.importorskip("torch")

import foveal.torch  # noqa: E402
from support.deformable import assert_accurate, attention_by_grid_sample, with_gradients  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_torch_thread")

LEVELS = [(8, 16), (4, 2), (1, 1)]


def problem(levels=LEVELS, batch=2, queries=23, heads=3, channels=8, points=2):
    torch.manual_seed(0)
    value = torch.randn(batch, sum(h * w for h, w in levels), heads, channels)
    weights = torch.randn(batch, queries, heads, len(levels), points)
    return [value, 1.4 * torch.rand(*weights.shape, 2) - 0.2, weights]


def on(levels, function=foveal.deformable_attention):
    return lambda value, locations, weights: function(value, levels, locations, weights)


def check(inputs, levels=LEVELS):
    assert_accurate(on(levels), on(levels, attention_by_grid_sample), inputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    "sizes",
    [
        {"channels": 32, "points": 4},
        {"channels": 63},
        {"levels": [(7, 5), (1, 9), (13, 1), (3, 3)], "channels": 1, "points": 1},
        {"levels": [(5, 6)], "batch": 1, "heads": 1, "queries": 3, "points": 70},
    ],
    ids=["usual", "every vector width", "thin maps", "many points"],
)
def test_results_and_gradients(sizes, dtype, simd_target):
    check([x.to(dtype) for x in problem(**sizes)], sizes.get("levels", LEVELS))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_is_computed_in_float32(dtype):
    check([x.to(dtype) for x in problem()])


@pytest.mark.parametrize(
    "values",
    [[k / 32 for k in range(-17, 50)], [0, 1], [0.3, 1e4, -3e9, 1e30]],
    ids=["centres", "edges", "far outside"],
)
def test_locations_at_special_places(values, simd_target):
    inputs = problem()
    inputs[1] = torch.tensor(values)[torch.randint(len(values), inputs[1].shape)].float()
    check(inputs)


def test_smooth_maps_keep_their_derivatives():
    value, locations, weights = problem([(8, 16)], channels=32)
    check([100 + value / 100, locations.clamp(0.1, 0.9), weights], [(8, 16)])


@pytest.mark.parametrize("bad", [math.inf, -math.inf, math.nan])
def test_a_location_that_is_not_finite_spoils_its_own_result_alone(bad, simd_target):
    inputs = problem()
    inputs[1][1, 5, 2, 0, 1, 0] = 99
    result, of_value, of_locations, of_weights = with_gradients(on(LEVELS), inputs)
    result[1, 5, 16:] = of_locations[1, 5, 2, 0, 1, 1] = of_weights[1, 5, 2, 0, 1] = math.nan
    inputs[1][1, 5, 2, 0, 1, 0] = bad
    expected = result, of_value, of_locations, of_weights
    found = with_gradients(on(LEVELS), inputs)
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_numpy_arrays_of_any_layout(simd_target):
    inputs = problem()
    value, locations, weights = (x.numpy() for x in inputs)
    arrays = value, np.int32(LEVELS), locations, weights
    for arrange in guarded, np.asfortranarray, lambda x: x[::-1].copy()[::-1]:
        result = foveal.deformable_attention(*map(arrange, arrays))
        assert np.array_equal(result, on(LEVELS)(*inputs))


def test_each_gradient_alone_is_the_same():
    value, locations, weights = problem()
    arguments = torch.randn(2, 23, 24), value, LEVELS, locations, weights
    for index, expected in enumerate(_core.deformable_attention_backward(*arguments, *[True] * 3)):
        wanted = (i == index for i in range(3))
        alone = list(_core.deformable_attention_backward(*arguments, *wanted))
        assert torch.equal(alone.pop(index), expected)
        assert alone == [None] * 2


@pytest.mark.parametrize("heads", [1, 5])
def test_threads_change_nothing(heads):
    inputs = problem(batch=1, queries=3001, heads=heads, channels=16)
    expected = with_gradients(on(LEVELS), inputs)
    for threads in 2, 3:
        torch.set_num_threads(threads)
        foveal.set_num_threads(threads)
        assert all(map(torch.equal, with_gradients(on(LEVELS), inputs), expected))


@pytest.mark.parametrize("axis", ["batch", "queries", "heads", "channels", "points"])
def test_an_empty_axis_gives_zeros(axis):
    assert not any(x.any() for x in with_gradients(on(LEVELS), problem(**{axis: 0})))


def test_an_empty_level_adds_nothing():
    value, locations, weights = problem([(0, 3), (4, 5), (2, 0)])
    result = foveal.deformable_attention(value, [(0, 3), (4, 5), (2, 0)], locations, weights)
    alone = value, [(4, 5)], locations[:, :, :, 1:2], weights[:, :, :, 1:2]
    assert torch.equal(result, foveal.deformable_attention(*alone))


def test_opcheck():
    value, locations, weights = (x.requires_grad_() for x in problem(queries=2))
    arguments = value, torch.tensor(LEVELS), locations, weights
    torch.library.opcheck(torch.ops.foveal.deformable_attention.default, arguments)


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([(8, 16), (4, 2), (1, 2)], "level_shapes must have value's 137 pixels in all, got 138"),
        ([(8, 16), (-4, -2), (1, 1)], r"level_shapes\[1\] must not be negative"),
        ([(8, 16), (2**62, 4), (9, 1)], "level_shapes must have value's 137 pixels"),
        ([(8, 16), (2**62, 0), (9, 1)], "an image must have at most"),
        ([(137, 1)], "the levels of level_shapes and locations must be equal, got 1 and 3"),
        ([8, 16], r"level_shapes must have shape \[L, 2\]"),
    ],
)
def test_refusals(levels, message):
    with pytest.raises(foveal.InvalidArgument, match=f"^deformable_attention: {message}"):
        on(levels)(*problem())
