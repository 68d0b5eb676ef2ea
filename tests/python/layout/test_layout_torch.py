import itertools

import pytest

import foveal
from support.slices import INT64_MAX, INT64_MIN

torch = pytest.importorskip("torch")

from foveal.torch._ops import ops  # noqa: E402

# x[1, None, ..., 4:0:-2]
SLICE = [1, 0, 0, 4], [0, 0, 0, 0], [1, 1, 1, -2], 0, 0, 0b100, 0b10, 0b1


def test_a_negative_step_on_a_tensor():
    result = foveal.strided_slice(torch.arange(6), [0], [0], [-2], begin_mask=1, end_mask=1)
    assert torch.equal(result, torch.tensor([5, 3, 1]))


def test_opcheck(rng):
    x = torch.tensor(rng.random((5, 3, 2), "f4")).permute(2, 1, 0).requires_grad_()
    torch.library.opcheck(ops.contiguous, (x,))
    torch.library.opcheck(ops.strided_slice, (x, [1], [9]))
    torch.library.opcheck(ops.strided_slice, (x, *SLICE))
    grad = torch.tensor(rng.random((1, 3, 2), "f4"), requires_grad=True)
    torch.library.opcheck(ops.strided_slice_backward, (grad, x.shape, *SLICE))


def test_gradients_of_first_and_second_order(rng):
    x = torch.tensor(rng.normal(size=(2, 3, 5)), requires_grad=True)

    def squared(x):
        masks = {"ellipsis_mask": 0b100, "new_axis_mask": 0b10, "shrink_axis_mask": 0b1}
        return foveal.strided_slice(foveal.contiguous(x), *SLICE[:3], **masks) ** 2

    assert torch.equal(squared(x), x[1, None][..., [4, 2]] ** 2)
    assert torch.autograd.gradcheck(squared, x)
    assert torch.autograd.gradgradcheck(squared, x)


def test_the_shape_function_agrees_with_python_slices():
    bounds = [INT64_MIN, -6, -4, -1, 0, 1, 4, 6, INT64_MAX]
    x = torch.empty(4, device="meta")
    for begin, end, step, masks in itertools.product(
        bounds, bounds, [INT64_MIN, -2, 1, 3], range(4)
    ):
        index = slice(None if masks & 1 else begin, None if masks & 2 else end, step)
        result = ops.strided_slice(x, [begin], [end], [step], masks & 1, masks >> 1)
        assert result.shape == (len(range(4)[index]),)


def test_one_traced_graph_serves_every_size(rng):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    def tail(x):
        return foveal.strided_slice(x, [0, -1], [0, 1], [1, -2], begin_mask=1, end_mask=1) + 1

    compiled = torch.compile(tail, backend=backend, fullgraph=True, dynamic=True)
    for shape in ((3, 8), (5, 11)):
        x = torch.tensor(rng.random(shape, "f4"))
        assert torch.equal(compiled(x), x.flip(1)[:, :-2:2] + 1)
    assert len(graphs) == 1


def test_errors_are_the_same_when_a_gradient_is_needed():
    x = torch.zeros(3, requires_grad=True)
    with pytest.raises(foveal.InvalidArgument, match=r"strides\[0\] must not be zero"):
        foveal.strided_slice(x, [0], [1], [0])
    for end in ([0.5], [None]):
        with pytest.raises(foveal.UnsupportedType, match="end must be"):
            foveal.strided_slice(x, [0], end)
