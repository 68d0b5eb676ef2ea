"""deform_conv2d against torchvision in float64."""

import math
import sys

import numpy as np
import pytest

import foveal
from foveal import Spec, _core
from support.guarded import guarded
from support.process import run_python

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")

import foveal.torch  # noqa: E402
from support.deformable import assert_accurate, with_gradients  # noqa: E402

pytestmark = pytest.mark.usefixtures("one_torch_thread")


def problem(shape=(2, 6, 7, 8), outputs=4, kernel=(3, 3), groups=1, offset_groups=1, **options):
    """The five tensors, and a function that makes of an operator one that takes just those."""
    torch.manual_seed(0)
    weight = torch.randn(outputs, shape[1] // groups, *kernel)
    size = torch.conv2d(torch.zeros(1, 1, *shape[2:]), weight[:1, :1], **options).shape[2:]
    taps = offset_groups * math.prod(kernel)
    offset, mask = 2 * torch.randn(shape[0], 2 * taps, *size), torch.randn(shape[0], taps, *size)

    def bound(function):
        return lambda *x: function(*x[:4], mask=x[4] if x[4:] else None, **options)

    return [torch.randn(shape), offset, weight, torch.randn(outputs), mask], bound


def check(inputs, bound):
    assert_accurate(bound(foveal.deform_conv2d), bound(torchvision.ops.deform_conv2d), inputs)


CASES = {
    "plain": {"padding": 1},
    "unequal axes": {"kernel": (2, 3), "stride": (2, 1), "padding": (0, 2), "dilation": (1, 2)},
    "one pixel": {"shape": (3, 1, 1, 1), "kernel": (1, 1), "outputs": 1},
    "every vector width": {"shape": (1, 63, 5, 6)},
    "groups": {"shape": (2, 24, 6, 5), "groups": 2},
    "offset groups": {"shape": (2, 24, 6, 5), "offset_groups": 6},
    "groups that cross": {"shape": (2, 36, 6, 5), "outputs": 6, "groups": 3, "offset_groups": 2},
    "depthwise": {"groups": 6, "outputs": 12},
    "fewer pixels than outputs": {"shape": (2, 10, 4, 5), "outputs": 14},
    "tiles within images": {"shape": (2, 80, 21, 23), "padding": 1},
    "tiles across images": {"shape": (19, 80, 5, 9), "padding": 1, "groups": 2},
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_results_and_gradients(case, dtype, simd_target):
    inputs, bound = problem(**CASES[case])
    check([x.to(dtype) for x in inputs], bound)


def test_without_a_mask_or_a_bias():
    inputs, bound = problem()
    check(inputs[:4], bound)
    check(inputs[:3], lambda function: function)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_precision_is_computed_in_float32(dtype):
    inputs, bound = problem(shape=(2, 12, 7, 8))
    check([x.to(dtype) for x in inputs], bound)


def test_each_argument_has_a_dtype_of_its_own():
    (input, *rest), bound = problem()
    mixed = [input, rest[0].double(), rest[1].half(), rest[2].bfloat16(), rest[3].double()]
    ours = with_gradients(bound(foveal.deform_conv2d), mixed)
    expected = with_gradients(bound(foveal.deform_conv2d), mixed, torch.float32)
    for mine, wide, like in zip(ours, expected, [input, *mixed], strict=True):
        torch.testing.assert_close(mine, wide.to(like.dtype), rtol=1e-2 / mine.itemsize, atol=1e-5)


@pytest.mark.parametrize(
    "values",
    [[0], [-9, -2, -1, 0, 1, 7, 8], [-1.5, -0.5, -1e-9, 1e-9, 0.5], [0.3, 1e4, -3e9, 1e30]],
    ids=["still", "centres and edges", "beside them", "far outside"],
)
def test_offsets_at_special_places(values, simd_target):
    inputs, bound = problem(padding=1)
    inputs[1] = torch.tensor(values)[torch.randint(len(values), inputs[1].shape)].float()
    check(inputs, bound)


@pytest.mark.parametrize("bad", [math.inf, -math.inf, math.nan])
def test_an_offset_that_is_not_finite_is_a_far_one_but_for_its_own_results(bad, simd_target):
    """torchvision gives these values too, where it does not crash."""
    inputs, bound = problem(padding=1)
    inputs[1][1, 8:10, 3, 4] = torch.tensor([99, 0.25])
    expected = result, _, of_offset, of_weight, _, of_mask = with_gradients(
        bound(foveal.deform_conv2d), inputs
    )
    of_offset[1, 9, 3, 4] = math.nan
    if math.isnan(bad):
        result[1, :, 3, 4] = of_weight[:, :, 1, 1] = of_mask[1, 4, 3, 4] = math.nan
    inputs[1][1, 8, 3, 4] = bad
    found = with_gradients(bound(foveal.deform_conv2d), inputs)
    torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_an_infinite_pixel_reaches_only_the_results_that_read_it():
    input = np.ones((1, 1, 3, 3), "f4")
    input[0, 0, 0, 0] = np.inf
    offset = np.zeros((1, 2, 3, 3), "f4")
    offset[0, :, 0, 0], offset[0, :, 1, 1], offset[0, :, 2, 2] = 0.5, -50, -3
    result = foveal.deform_conv2d(input, offset, np.ones((1, 1, 1, 1), "f4"))
    assert result[0, 0].tolist() == [[np.inf, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_numpy_arrays_of_any_layout(simd_target):
    inputs, bound = problem(shape=(2, 12, 7, 8), groups=2)
    convolve, arrays = bound(foveal.deform_conv2d), [x.numpy() for x in inputs]
    expected = convolve(*arrays)
    np.testing.assert_allclose(expected, convolve(*inputs), atol=1e-5)

    def unaligned(x):
        return np.frombuffer(b"_" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)

    for arrange in guarded, np.asfortranarray, unaligned, lambda x: x[::-1].copy()[::-1]:
        assert np.array_equal(convolve(*map(arrange, arrays)), expected)


def test_each_gradient_alone_is_the_same():
    inputs, _ = problem()
    arguments = torch.randn(2, 4, 5, 6), *inputs[:4], 1, 0, 1, inputs[4]
    together = _core.deform_conv2d_backward(*arguments, *[True] * 5)
    for index, expected in enumerate(together):
        alone = list(_core.deform_conv2d_backward(*arguments, *(i == index for i in range(5))))
        assert torch.equal(alone.pop(index), expected)
        assert alone == [None] * 4


@pytest.mark.parametrize("groups", [1, 2])
def test_threads_change_nothing(groups):
    inputs, bound = problem((3, 48, 30, 31), 32, groups=groups, offset_groups=2, padding=1)
    expected = with_gradients(bound(foveal.deform_conv2d), inputs)
    for threads in 2, 3:
        torch.set_num_threads(threads)
        foveal.set_num_threads(threads)
        assert all(map(torch.equal, with_gradients(bound(foveal.deform_conv2d), inputs), expected))


def test_an_empty_batch():
    inputs, bound = problem(shape=(0, 6, 7, 8))
    result, *gradients = with_gradients(bound(foveal.deform_conv2d), inputs)
    assert result.shape == (0, 4, 5, 6)
    assert all(map(torch.equal, gradients, map(torch.zeros_like, inputs)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_scratch_does_not_grow_with_the_batch():
    code = """
        import numpy as np, foveal

        def peak():
            return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])

        def run(batch):
            ones = lambda *shape: np.broadcast_to(np.float16(1), shape)
            x, offset, weight = ones(batch, 64, 32, 32), ones(batch, 18, 30, 30), ones(1, 64, 3, 3)
            grad = foveal.deform_conv2d(x, offset, weight)
            rest = None, 1, 0, 1, None, False, False, True, False, False
            foveal._core.deform_conv2d_backward(grad, x, offset, weight, *rest)
            return peak()

        few = run(4)
        print(run(200) - few)
    """
    assert int(run_python(code).stdout) < 6000  # The input alone would take 50,000.


def test_an_error_in_the_product_reaches_the_caller(monkeypatch):
    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    inputs, bound = problem()
    monkeypatch.setattr(torch, "mm", interrupt)
    with pytest.raises(KeyboardInterrupt):
        bound(foveal.deform_conv2d)(*inputs)


@pytest.mark.parametrize("has_extras", [False, True])
def test_opcheck(has_extras):
    inputs, _ = problem(groups=2, stride=2)
    input, offset, weight, bias, mask = (x.requires_grad_() for x in inputs)
    extras = (bias, [2, 2], [0, 0], [1, 1], mask) if has_extras else (None, [2, 2])
    torch.library.opcheck(torch.ops.foveal.deform_conv2d.default, (input, offset, weight, *extras))


def test_the_shape_function_takes_ranges():
    input, weight = Spec(((1, 8), 6, (10, 20), None)), Spec((4, 3, 3, 3))
    inferred = foveal.infer("deform_conv2d", input, Spec(None), weight, stride=2, padding=(1, 0))
    assert inferred == Spec(((1, 8), 4, (5, 10), (1, None)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": (2, 6, 7)}, r"input must have shape \[N, C, H, W\]"),
        ({"input": (2, 6, 2, 8)}, "a kernel of 3 with dilation 1 must fit an input of 2"),
        ({"offset": (2, 18, 5, 7)}, "height and width of the result and of offset .* 6 and 7"),
        ({"offset": (2, 20, 5, 6)}, r"offset's channels must be a multiple of 2 \* kh \* kw, 18"),
        ({"offset": (2, 72, 5, 6)}, "input's channels must be a multiple of the offset groups, 4"),
        ({"weight": (4, 4, 3, 3)}, "input's channels must be a multiple of weight's, 4, got 6"),
        ({"weight": (4, 2, 3, 3)}, "output channels must be a multiple of the groups, 3, got 4"),
        ({"bias": (5,)}, "the lengths of weight and bias must be equal"),
        ({"mask": (2, 18, 5, 6)}, "offset's channels and twice mask's must be equal"),
        ({"stride": 0}, "stride must be at least 1"),
        ({"padding": [1, 2, 3]}, r"padding must be an integer or \(height, width\)"),
        ({"dilation": 2**40}, "dilation must be at most"),
    ],
)
def test_refusals(change, message):
    given = {"input": (2, 6, 7, 8), "offset": (2, 18, 5, 6), "weight": (4, 6, 3, 3), **change}
    arguments = {k: np.zeros(v) if isinstance(v, tuple) else v for k, v in given.items()}
    with pytest.raises(foveal.InvalidArgument, match=f"^deform_conv2d: .*{message}"):
        foveal.deform_conv2d(**arguments)
