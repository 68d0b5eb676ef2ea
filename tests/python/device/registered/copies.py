import pytest
import torch

import foveal.torch
from support.device import DEVICE, assert_same_as_on_cpu, served

BASE = torch.arange(2 * 3 * 4 * 5).view(2, 3, 4, 5)
SLICE, PLANNER = "foveal::strided_slice", "foveal::contiguous"


@pytest.mark.parametrize(
    ("view", "kernel"),
    [
        (lambda x: x[:, 1], SLICE),
        (lambda x: x[1, :, None, 1::2, 2:], SLICE),
        (lambda x: x[1, 2, 3, 4], SLICE),
        (lambda x: x.view(6, 20)[3:], PLANNER),
        (lambda x: x.permute(0, 2, 3, 1), PLANNER),
        (lambda x: x[:1].expand(4, 3, 4, 5), PLANNER),
        (lambda x: x.as_strided([3, 5], [5, 1], 2), PLANNER),
        (lambda x: x, PLANNER),
    ],
)
@pytest.mark.parametrize("make", [lambda: BASE.to(DEVICE), lambda: BASE.to(DEVICE) + 0])
def test_a_view_is_lowered_to_a_slice_where_it_is_one(view, kernel, make):
    x = view(make())
    foveal.torch.reset_stats()
    with torch.profiler.profile() as profile:
        result = x.clone(memory_format=torch.contiguous_format)
    assert served() == {kernel: 1}
    assert {event.name for event in profile.events()} & {SLICE, PLANNER} == {kernel}
    assert result.tolist() == view(BASE).tolist()


def test_the_base_has_the_order_of_memory():
    x = BASE.to(DEVICE, memory_format=torch.channels_last)
    assert torch.ops.foveal_device.base_shape(x) == [2, 4, 5, 3]
    assert x[:, 1].contiguous().tolist() == BASE[:, 1].tolist()
    assert served()[SLICE] == 1


def test_a_resized_output_has_its_new_shape_as_base():
    out = torch.add(BASE.to(DEVICE), 1, out=torch.empty(0, dtype=BASE.dtype, device=DEVICE))
    assert torch.ops.foveal_device.base_shape(out) == [2, 3, 4, 5]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.cdouble, torch.bool])
def test_random_views(dtype, rng):
    for _ in range(100):
        shape = rng.integers(0, 4, rng.integers(0, 5)).tolist()
        strides = rng.choice([0, 1, 2, 5, 10, 20], len(shape)).tolist()
        offset = int(rng.integers(20))
        assert_same_as_on_cpu(
            lambda x, where=(shape, strides, offset): x.as_strided(*where).clone(),
            torch.randn(3, 3, 4, 5).mul(9).to(dtype),
        )
    assert {SLICE, PLANNER} <= set(served())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[:, ::2].double(),
        lambda x: x.view(torch.int16)[..., 1::3].contiguous(),
        lambda x: x.copy_(x[0, 0].clone()),
        lambda x: x.copy_(x),
        lambda x: x.copy_(torch.tensor(3)),
        lambda x: x[0].copy_(x[1]),
        lambda x: x.view(*[1] * 20, 2, -1).transpose(-1, -2).contiguous(),
        lambda x: x.to(torch.float8_e4m3fn)[:, 1].contiguous().float(),
    ],
)
def test_other_copies(function):
    assert_same_as_on_cpu(function, BASE)
