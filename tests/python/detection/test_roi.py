"""roi_align and roi_pool, forward and backward, against torchvision."""

import numpy as np
import pytest

import foveal
from foveal import _core
from foveal._bench import scenes
from support.detection import each_simd_target
from support.guarded import guarded

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")

pytestmark = pytest.mark.usefixtures("one_torch_thread")

FIRST = "channels_first"
LAST = "channels_last"

# Input shape, number of boxes, their sizes and the output size. Between them they are read in
# place, repacked for each box and repacked for each image, in blocks of 1, 8 and 16 with tails.
WORKLOADS = [
    ((1, 1, 1, 1), 3, (0, 2), (2, 3)),
    ((2, 2, 9, 1), 5, (0, 5), (3, 1)),
    ((2, 3, 20, 31), 40, (2, 18), (7, 7)),
    ((1, 8, 70, 90), 2, (3, 14), (7, 7)),
    ((3, 21, 40, 33), 60, (1, 12), (4, 5)),
    ((1, 32, 50, 45), 30, (8, 44), (3, 2)),
    ((1, 11, 120, 130), 2, (90, 110), (1, 1)),
    ((2, 272, 40, 60), 2, (4, 9), (5, 6)),
    ((2, 19, 90, 70), 3, (50, 60), (2, 1)),
    ((2, 3, 9, 8), 20, (1, 8), (1, 1)),
    ((2, 2, 9, 8), 20, (1, 8), (2, 2)),
    ((1, 16, 6, 3), 9, (1, 3), (14, 14)),
    ((1, 48, 7, 6), 2, (2, 6), (20, 19)),
    ((1, 24, 9, 11), 6, (4, 9), (3, 3)),
]


def make(rng, workload, dtype=np.float32):
    """An input, boxes at twice its scale that also cross its edges, and a gradient."""
    shape, count, sizes, output_size = workload
    boxes = scenes.rois(rng, count, (shape[2] + 6, shape[3] + 6), sizes, shape[0])
    boxes[:, 1:] = 2 * boxes[:, 1:] - 6
    boxes[4::9, 1:] = boxes[4::9, :0:-1]  # Inverted
    boxes[5::9, 1:] += 500
    boxes[6::9] = np.round(boxes[6::9])
    input = rng.normal(size=shape)
    grad = rng.normal(size=(count, shape[1], *output_size))
    return input.astype(dtype), boxes.astype(dtype), grad.astype(dtype)


def theirs(name, input, boxes, grad, *options, dtype=None):
    x, rows, g = (torch.tensor(a, dtype=dtype) for a in (input, boxes, grad))
    result = getattr(torchvision.ops, name)(x.requires_grad_(), rows, g.shape[2:], *options)
    result.backward(g)
    return result.detach().numpy(), x.grad.numpy()


def ours(name, input, boxes, grad, *options, layout=FIRST, output_layout=FIRST):
    """The result and the gradient, channels first, from a call with these layouts."""
    size = grad.shape[2:]
    x, g = (
        guarded(np.moveaxis(a, 1, 3)) if how == LAST else guarded(a)
        for a, how in [(input, layout), (grad, output_layout)]
    )
    arguments = size, *options, layout, output_layout
    result = getattr(foveal, name)(
        x, boxes, size, *options, layout=layout, output_layout=output_layout
    )
    if name == "roi_align":
        gradient = _core.roi_align_backward(g, boxes, x.shape, *arguments)
    else:
        values, argmax = _core.roi_pool_with_argmax(x, boxes, *arguments)
        np.testing.assert_array_equal(values, result)
        gradient = _core.roi_pool_backward(g, boxes, argmax, x.shape, *arguments)
    assert all(a.flags.c_contiguous for a in (result, gradient))
    return [
        np.moveaxis(a, 3, 1) if how == LAST else a
        for a, how in [(result, output_layout), (gradient, layout)]
    ]


LAYOUTS = [{"layout": a, "output_layout": b} for a in (FIRST, LAST) for b in (FIRST, LAST)]


@pytest.mark.parametrize("workload", WORKLOADS, ids=str)
@pytest.mark.parametrize(
    ("ratio", "aligned"), [(2, False), (-1, True), (0, False), (3, True), (1, False)]
)
def test_roi_align_is_as_accurate_as_torchvision(rng, workload, ratio, aligned):
    arrays = make(rng, workload)
    options = 0.5, ratio, aligned
    exact = theirs("roi_align", *arrays, *options, dtype=torch.float64)
    rounded = theirs("roi_align", *arrays, *options)
    for _, layouts in ((target, layouts) for target in each_simd_target() for layouts in LAYOUTS):
        single = ours("roi_align", *arrays, *options, **layouts)
        double = ours("roi_align", *(a.astype(np.float64) for a in arrays), *options, **layouts)
        for i, data in enumerate([arrays[0], exact[1]]):
            allowed = 2 * np.abs(rounded[i] - exact[i]).max() + 1e-6 * np.ptp(np.append(data, 0))
            assert np.abs(single[i] - exact[i]).max() <= allowed
            np.testing.assert_allclose(single[i], rounded[i], rtol=1e-5, atol=2e-5)
            np.testing.assert_allclose(double[i], exact[i], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("workload", WORKLOADS, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_roi_pool_equals_torchvision(simd_target, rng, workload, dtype):
    input, boxes, grad = make(rng, workload, dtype)
    input = np.round(input * 2)  # Ties
    input.flat[::7] = rng.choice([np.nan, -np.inf, np.inf, -0.0], input.flat[::7].size)
    expected = theirs("roi_pool", input, boxes, grad, 0.5)
    for layouts in LAYOUTS:
        for got, wanted in zip(
            ours("roi_pool", input, boxes, grad, 0.5, **layouts), expected, strict=True
        ):
            assert got.tobytes() == wanted.tobytes()
    size = grad.shape[2:]
    _, argmax = torch.ops.torchvision.roi_pool(torch.tensor(input), torch.tensor(boxes), 0.5, *size)
    np.testing.assert_array_equal(
        _core.roi_pool_with_argmax(input, boxes, size, 0.5, FIRST, None)[1],
        argmax.numpy(),
        strict=True,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_roi_pool_rounds_corners_as_torchvision_does(dtype):
    halves = np.array([-1.5, -0.5, 0.5, 1.5, 2.5], dtype)
    edges = np.concatenate([np.nextafter(halves, -9), halves, np.nextafter(halves, 9)])
    boxes = np.array([[0, edge, 0, edge + 2, 0] for edge in edges], dtype)
    input = np.arange(1, 8, dtype=dtype).reshape(1, 1, 1, 7)
    expected = torchvision.ops.roi_pool(torch.tensor(input), torch.tensor(boxes), (1, 3))
    np.testing.assert_array_equal(foveal.roi_pool(input, boxes, (1, 3)), expected)


def test_the_threads_have_no_say_in_how_roi_align_reads_its_input(rng):
    # Somewhere among these counts, repacking starts to pay.
    input = rng.normal(size=(1, 4, 60, 60)).astype(np.float32)
    boxes = scenes.rois(rng, 80, (60, 60), (20, 30))
    for count in range(1, len(boxes)):
        results = []
        for threads in (1, 16):
            foveal.set_num_threads(threads)
            results.append(foveal.roi_align(input, boxes[:count], 7, 1, 2).tobytes())
        assert results[0] == results[1]


OPERATORS = [("roi_align", (0.5, 2, False)), ("roi_pool", (0.5,))]


@pytest.mark.parametrize(("name", "options"), OPERATORS)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_float32_rounded_once(simd_target, rng, name, options, dtype):
    for workload in WORKLOADS:
        input, boxes, grad = map(torch.from_numpy, make(rng, workload))
        for memory_format in (torch.contiguous_format, torch.channels_last):
            results = []
            for precision in (dtype, torch.float32):
                x = input.to(dtype).to(precision, memory_format=memory_format).requires_grad_()
                result = getattr(foveal, name)(x, boxes, grad.shape[2:], *options)
                results.append(
                    [result, *torch.autograd.grad(result, x, grad.to(dtype).to(precision))]
                )
            for half, single in zip(*results, strict=True):
                torch.testing.assert_close(
                    half, single.to(dtype), rtol=torch.finfo(dtype).eps, atol=1e-6
                )


@pytest.mark.parametrize(("name", "options"), OPERATORS)
@pytest.mark.parametrize("channels", [1, 5, 40])
def test_threads_do_not_change_a_bit(rng, name, options, channels):
    arrays = make(rng, ((2, channels, 60, 70), 600, (2, 30), (7, 7)))
    results = []
    for threads in (1, 2, 5):
        foveal.set_num_threads(threads)
        results.append([a.tobytes() for a in ours(name, *arrays, *options)])
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(("name", "options"), OPERATORS)
def test_any_strides_and_out(rng, name, options):
    function = getattr(foveal, name)
    input, boxes, grad = make(rng, WORKLOADS[4])
    expected = function(input, boxes, (4, 5), *options)
    views = [
        np.flip(np.flip(input).copy()),
        np.repeat(input, 2, axis=3)[..., ::2],
        np.asfortranarray(input),
        np.frombuffer(b"\0" + input.tobytes(), np.float32, offset=1).reshape(input.shape),
        guarded(input, "start"),
    ]
    for view in views:
        out = np.empty((*grad.shape, 2), np.float32)[..., 0]
        assert function(view, np.asfortranarray(boxes), (4, 5), *options, out=out) is out
        np.testing.assert_array_equal(out, expected)
    with pytest.raises(foveal.InvalidArgument, match=f"{name}: out must have shape"):
        function(input, boxes, 3, out=out)


@pytest.mark.parametrize(("name", "options"), OPERATORS)
def test_gradients_of_any_strides(rng, name, options):
    input, boxes, grad = map(torch.from_numpy, make(rng, WORKLOADS[4]))
    result = getattr(foveal, name)(input.requires_grad_(), boxes, (4, 5), *options)
    for view in (grad[:1, :1, :1, :1].expand_as(grad), grad.mT.contiguous().mT):
        got, wanted = (
            torch.autograd.grad(result, input, g, retain_graph=True)[0]
            for g in (view, view.contiguous())
        )
        assert torch.equal(got, wanted)


@pytest.mark.parametrize("function", [foveal.roi_align, foveal.roi_pool])
@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_list_holds_each_images_boxes(rng, function, kind):
    input, boxes, _ = make(rng, WORKLOADS[4])
    boxes = boxes[np.argsort(boxes[:, 0])]
    boxes = boxes[boxes[:, 0] != 1]
    listed = [kind(boxes[boxes[:, 0] == image, 1:]) for image in range(3)]
    expected = function(input, boxes, 3)
    np.testing.assert_array_equal(function(kind(input), listed, 3), expected)
    np.testing.assert_array_equal(function(kind(input), boxes.tolist(), np.array([3, 3])), expected)
    assert function(kind(input), [], 3).shape == (0, 21, 3, 3)
    with pytest.raises(foveal.InvalidArgument, match=r"boxes\[1\] must have shape \[L, 4\], got"):
        function(kind(input), [listed[0], kind(boxes)], 3)


@pytest.mark.parametrize(("name", "options"), OPERATORS)
@pytest.mark.parametrize(
    ("shape", "count"), [((0, 3, 4, 4), 0), ((2, 3, 4, 4), 0), ((2, 0, 4, 4), 3)]
)
def test_empty_inputs(name, options, shape, count):
    input = torch.ones(shape, requires_grad=True)
    result = getattr(foveal, name)(input, torch.zeros(count, 5), 2, *options)
    result.sum().backward()
    assert result.shape == (count, shape[1], 2, 2)
    assert torch.equal(input.grad, torch.zeros(shape))


@pytest.mark.parametrize(("name", "options"), OPERATORS)
@pytest.mark.parametrize(
    ("row", "message"),
    [
        *(
            ([i, 0, 0, 1, 1], r"batch index of boxes\[1\] must be a whole number from 0 to 1, got")
            for i in (2, -1, 0.5, np.nan, 1e30)
        ),
        *(
            ([0, 0, v, 1, 1], r"boxes\[1\] must have finite corners")
            for v in (np.nan, np.inf, -np.inf)
        ),
    ],
)
def test_a_bad_box_is_named(name, options, row, message):
    input = np.ones((2, 1, 4, 4), np.float32)
    boxes = np.float32([[0, 0, 0, 1, 1], row])
    with pytest.raises(foveal.InvalidArgument, match=f"^{name}: .*{message}"):
        getattr(foveal, name)(input, boxes, 4, *options)
    argmax = [np.zeros(input.shape, np.int32)] if name == "roi_pool" else []
    with pytest.raises(foveal.InvalidArgument, match=f"^{name}_backward: .*{message}"):
        getattr(_core, f"{name}_backward")(
            input, boxes, *argmax, input.shape, 4, *options, FIRST, None
        )


@pytest.mark.parametrize("value", [-2, 16])
def test_an_argmax_outside_the_plane_is_refused(value):
    grad, argmax = np.ones((1, 1, 1, 1)), np.full((1, 1, 1, 1), value, np.int32)
    with pytest.raises(foveal.InvalidArgument, match=f"argmax must be from -1 to 15, got {value}"):
        _core.roi_pool_backward(grad, np.zeros((1, 5)), argmax, (1, 1, 4, 4), 1, 1, FIRST, None)


@pytest.mark.parametrize("side", [1e3, 1e5, 1e7, 1e9, 1e19, 1e38])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_huge_box_costs_only_the_pixels_in_it(side, dtype):
    input = np.ones((1, 4, 10, 10), dtype)
    boxes = np.array([[0, 0, 0, side, side], [0, -side, -side, side, side]], dtype)
    grad = np.ones((2, 4, 3, 3), dtype)
    result, gradient = ours("roi_align", input, boxes, grad, 1.0, -1, False)
    if side <= 1e5:
        assert result[0, 0].sum() == pytest.approx((10 / (side / 3)) ** 2, rel=0.01)
    assert 0 <= result.min() <= result.max() < 1e-3
    assert gradient.sum() == pytest.approx(result.sum(), rel=1e-4)
    result, _ = ours("roi_pool", input, boxes, grad, 1.0)
    assert result[0, 0, 0, 0] == result[1, 0, 1, 1] == 1
    assert result[:, 0].sum() == 2


def test_many_samples_in_a_bin(rng):
    """Above 32 a bin's visible samples are searched for."""
    input, _, grad = make(rng, ((1, 2, 30, 40), 3, (1, 2), (2, 3)), np.float64)
    boxes = np.array([[0, -150, -100, 200, 130.5], [0, 5, 3, 400, 20], [0, 50, 45, -20, -9]])
    for ratio in (-1, 33):
        arguments = "roi_align", input, boxes, grad, 1.0, ratio, True
        for got, wanted in zip(ours(*arguments), theirs(*arguments), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-13)


@pytest.mark.parametrize("value", [np.inf, np.nan])
def test_a_non_finite_pixel_spoils_only_the_bins_that_read_it(simd_target, rng, value):
    input, boxes, grad = make(rng, WORKLOADS[4])
    input[:, :, 5::11, 4::9] = value
    for ratio in (2, -1):
        arguments = "roi_align", input, boxes, grad, 0.5, ratio, True
        np.testing.assert_array_equal(
            np.isfinite(ours(*arguments)[0]), np.isfinite(theirs(*arguments)[0])
        )
