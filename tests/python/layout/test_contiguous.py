import itertools

import numpy as np
import pytest

import foveal
from foveal._bench.views import random_base, random_bytes, random_view
from support.guarded import guarded

DTYPES = ["u1", "u2", "u4", "u8", "V16", "V3", "V6", "V12", "V24", "V40", "V100"]


def assert_copies(view):
    result = foveal.contiguous(view)
    assert (result.shape, result.dtype) == (view.shape, view.dtype)
    assert result.flags.c_contiguous
    assert result.tobytes() == view.tobytes(), (view.shape, view.strides, foveal.plan_copy(view))


def test_random_chains_of_views_reach_every_kernel_and_stay_in_bounds(rng, simd_target):
    kernels = set()
    for trial in range(1200):
        base = random_base(rng, 1 << 17, rng.choice(["u1", "u1", "u4", *DTYPES]))
        view = random_view(rng, guarded(base, ("start", "end")[trial % 2]))
        kernels.add(foveal.plan_copy(view).kernel)
        assert_copies(view)
    assert kernels == {
        *("rows", "cells", "gather", "fill"),
        *("shuffle", "interleave", "deinterleave", "transpose", "permute"),
    }


IMAGE_VIEWS = {
    "planes": lambda x: x.transpose(2, 0, 1),
    "reversed planes": lambda x: x[..., ::-1].transpose(2, 0, 1),
    "pixels": lambda x: x.reshape(x.shape[2], *x.shape[:2]).transpose(1, 2, 0),
    "first channel": lambda x: x[..., 0],
    "last channel": lambda x: x[..., -1],
    "all but the last channel": lambda x: x[..., :-1],
    "reversed channels": lambda x: x[..., ::-1],
    "mirror": lambda x: x[:, ::-1],
    "half turn": lambda x: x[::-1, ::-1],
    "quarter turn": np.rot90,
    "three quarters": lambda x: np.rot90(x, 3),
    "step": lambda x: x[:, ::2],
    "backward step": lambda x: x[:, ::-3],
    "doubled pixels": lambda x: np.broadcast_to(x[:, :, None], (*x.shape[:2], 2, x.shape[2])),
    "filled rows": lambda x: np.broadcast_to(x[:, -1:], x.shape),
}


@pytest.mark.parametrize("name", IMAGE_VIEWS)
def test_every_width_around_a_vector_next_to_guard_pages(rng, simd_target, name):
    memory = {side: guarded(random_bytes(rng, (1 << 16,), "u1"), side) for side in ("start", "end")}
    target = guarded(np.zeros(1 << 17, "u1"))
    widths = [*range(1, 19), 31, 32, 33, 47, 48, 49, 64, 65, 67]
    for dtype, channels, width in itertools.product(DTYPES[:5], (1, 2, 3, 4, 5), widths):
        size = 9 * width * channels * np.dtype(dtype).itemsize
        for raw in (memory["start"][:size], memory["end"][-size:]):
            view = IMAGE_VIEWS[name](raw.view(dtype).reshape(9, width, channels))
            out = target[target.size - view.nbytes :].view(dtype).reshape(view.shape)
            out.view("u1")[...] = 255
            foveal.contiguous(view, out=out)
            assert out.tobytes() == view.tobytes(), (dtype, channels, width)


@pytest.mark.parametrize(
    "name", ["mirror", "half turn", "reversed channels", "all but the last channel", "step"]
)
def test_long_rows_at_any_place_in_a_cache_line(rng, simd_target, name):
    memory = {side: guarded(random_bytes(rng, (1 << 17,), "u1"), side) for side in ("start", "end")}
    for dtype, channels, shift in itertools.product(DTYPES[:4], range(1, 6), (0, 1, 29, 63)):
        width = 2200 // (channels * np.dtype(dtype).itemsize) + shift
        size = 3 * width * channels * np.dtype(dtype).itemsize
        for raw in (memory["start"][:size], memory["end"][-size:]):
            view = IMAGE_VIEWS[name](raw.view(dtype).reshape(3, width, channels))
            target = np.full(view.nbytes + 192, 255, "u1")
            start = -target.ctypes.data % 64 + shift
            out = target[start : start + view.nbytes].view(dtype).reshape(view.shape)
            foveal.contiguous(view, out=out)
            assert target.tobytes() == (b"\xff" * start + view.tobytes()).ljust(
                target.size, b"\xff"
            )


@pytest.mark.parametrize(
    ("shape", "dtype", "view"),
    [
        ((4096, 2100), "u1", np.transpose),
        ((2112, 4111), "u1", np.transpose),
        ((2100, 4096), "u1", np.transpose),
        ((1801, 1777), "u4", np.transpose),
        ((1056, 4001), "u2", np.transpose),
        ((3, 48, 14_850), "u4", lambda x: x.transpose(0, 2, 1)),
        ((1048, 1027), "u8", np.rot90),
        ((3, 1_400_001), "u4", np.transpose),
        ((1_400_001, 3), "u4", np.transpose),
        ((2, 1025, 1026, 4), "u2", lambda x: x[..., ::-1].transpose(0, 3, 1, 2)),
        ((512, 300), "u4", np.transpose),
        ((3, 50, 21001), "u4", lambda x: x.transpose(0, 2, 1)),
        ((3, 21001, 50), "u4", lambda x: x.transpose(0, 2, 1)),
        ((900, 901), "V16", np.transpose),
        ((2100, 2003, 3), "u1", np.rot90),
        ((2000, 1400), "u4", lambda x: x[:, ::-2].T),
        ((3, 1000, 1001), "u1", lambda x: x.transpose(1, 2, 0)),
        ((1000, 1001, 3), "u1", lambda x: x.transpose(2, 0, 1)),
        ((1000, 1001, 3), "u1", lambda x: x[..., ::-1]),
        ((1200, 1201, 3), "u4", lambda x: x[:, ::-1]),
        ((4200, 4100), "u1", lambda x: x[:, 3:-2]),
        ((17_000_001,), "u1", lambda x: x[1:]),
        ((30_001, 1, 13), "u2", lambda x: np.broadcast_to(x[..., ::-1], (30_001, 2, 13))),
    ],
)
def test_large_copies_on_any_number_of_threads(rng, simd_target, shape, dtype, view):
    x = view(guarded(random_bytes(rng, shape, dtype)))
    expected = x.copy().tobytes()
    for threads, shift in ((1, 0), (3, 5)):
        foveal.set_num_threads(threads)
        memory = np.full(x.nbytes + 128, 255, "u1")
        start = -memory.ctypes.data % 64 + shift
        foveal.contiguous(x, out=memory[start : start + x.nbytes].view(dtype).reshape(x.shape))
        assert memory.tobytes() == (b"\xff" * start + expected).ljust(memory.size, b"\xff")


def test_permutations_of_many_short_axes(rng, simd_target):
    for trial in range(600):
        shape = tuple(rng.choice([2, 3, 4, 5, 8, 9, 37, 150], rng.integers(3, 6)))
        if np.prod(shape) < 100_000:
            base = random_bytes(rng, shape, rng.choice(["u1", *DTYPES[:7]]))
            steps = tuple(slice(None, None, rng.choice([1, 1, 1, 1, -1, 2])) for _ in shape)
            view = guarded(base, ("start", "end")[trial % 2])[steps]
            assert_copies(view.transpose(rng.permutation(view.ndim)))


def test_a_strided_out_receives_the_elements_and_nothing_else(rng, simd_target):
    for _ in range(700):
        x = random_view(rng, random_base(rng, 1 << 16, rng.choice(["u1", *DTYPES])))
        order = rng.permutation(x.ndim)
        steps = rng.choice([1, 1, 1, -1, 2, -2], x.ndim)
        pads = rng.integers(2, size=x.ndim)
        index = tuple(slice(None, None, step) for step in steps)
        part = tuple(slice(size) for size in x.shape)
        sizes = (np.array(x.shape) + pads) * abs(steps)
        memory = random_bytes(rng, tuple(sizes[order]), x.dtype)
        expected = memory.copy()
        out, expected_out = (
            m.transpose(np.argsort(order))[index][part] for m in (memory, expected)
        )
        expected_out[...] = x
        assert foveal.contiguous(x, out=out) is out
        assert memory.tobytes() == expected.tobytes(), (x.shape, x.strides, out.strides)


def test_unaligned_and_overlapping_sources(rng, simd_target):
    raw = random_bytes(rng, (1 << 16,), "u1")
    for _ in range(1500):
        dtype = np.dtype(rng.choice(DTYPES[:6]))
        shape = rng.choice([1, 2, 3, 5, 17, 40], rng.integers(1, 4))
        strides = rng.integers(-9, 10, len(shape)) * rng.choice([1, dtype.itemsize], len(shape))
        offset = 30_000 + int(rng.integers(16))
        assert_copies(np.ndarray(tuple(shape), dtype, raw, offset, tuple(strides)))


@pytest.mark.parametrize("dtype", ["?", "f2", ">f4", "c16", "M8[s]", "U3", "S5", "u1,f4"])
def test_any_fixed_size_dtype_is_kept(dtype):
    assert_copies(np.arange(24).astype(dtype).reshape(4, 6).T[::-1])


def test_edges_of_shape(rng):
    assert_copies(np.array(3.0))
    assert_copies(np.zeros((2, 0, 3)).T)
    assert_copies(random_bytes(rng, (2,) * 16, "u1").T)
    assert_copies(np.zeros((3, 2), "V0").T)
    with pytest.raises(foveal.InvalidArgument, match=r"contiguous: x .*16"):
        foveal.contiguous(np.zeros((1,) * 17))


def test_the_result_is_fresh_even_for_a_contiguous_input():
    x = np.arange(6)
    assert not np.shares_memory(foveal.contiguous(x), x)


@pytest.mark.slow
def test_offsets_beyond_32_bits():
    x = np.zeros((5, 1 << 30), "u1")
    x[:, -3:] = np.arange(15).reshape(5, 3)
    assert_copies(x[::-1, -40:].T)


@pytest.mark.parametrize(
    ("view", "shape", "strides"),
    [
        (lambda x: x, (60,), (1,)),
        (lambda x: x.transpose(2, 0, 1), (3, 20), (1, 3)),
        (lambda x: x[None, :, :, 1:2], (20,), (3,)),
        (lambda x: x[::-1, ::-1, ::-1], (60,), (-1,)),
        (lambda x: x[:, 1:3], (4, 6), (15, 1)),
        (lambda x: np.broadcast_to(x, (2, 7, 4, 5, 3)), (14, 60), (0, 1)),
        (lambda x: x[:1, :1, :1], (), ()),
        (lambda x: x[:, :0], (0,), (1,)),
    ],
)
def test_plan_copy_gives_the_canonical_form(view, shape, strides):
    plan = foveal.plan_copy(view(np.zeros((4, 5, 3), "f4")))
    assert (plan.shape, plan.strides) == (shape, strides)
    assert plan.byte_strides == tuple(4 * stride for stride in strides)


def test_a_plan_names_the_same_elements_and_cannot_be_merged_further(rng):
    for _ in range(300):
        view = random_view(rng, random_base(rng, 1 << 14))
        plan = foveal.plan_copy(view)
        same = np.lib.stride_tricks.as_strided(view, plan.shape, plan.byte_strides)
        assert same.tobytes() == view.tobytes()
        assert 1 not in plan.shape
        for (_, outer), (size, inner) in itertools.pairwise(
            zip(plan.shape, plan.strides, strict=True)
        ):
            assert outer != size * inner


def test_a_field_of_packed_records_has_only_byte_strides():
    plan = foveal.plan_copy(np.zeros(9, "u1,f4")["f1"])
    assert (plan.strides, plan.byte_strides) == (None, (5,))
