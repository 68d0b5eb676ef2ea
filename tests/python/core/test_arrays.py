"""How arrays get in and out. `contiguous` stands for every operator."""

import pickle

import numpy as np
import pytest

import foveal
from support.dlpack import OnlyDlpack


class OldDlpack(OnlyDlpack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", ["?", "q", "l", "e", "g", "D", ">f4", "S3", "M8[ns]", "u1,f8"])
def test_numpy_results_keep_the_dtype(rng, dtype):
    x = rng.integers(0, 100, (3, 4)).astype(dtype).T
    result = foveal.contiguous(x)
    assert result.dtype == x.dtype
    assert result.flags.c_contiguous
    assert result.flags.writeable
    np.testing.assert_array_equal(result, x)


@pytest.mark.parametrize("wrap", [OnlyDlpack, OldDlpack, memoryview, np.ndarray.tolist])
def test_other_arrays_give_numpy_results(wrap):
    x = np.arange(12.0).reshape(3, 4)[:, ::2]
    result = foveal.contiguous(wrap(x))
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, x)


def test_arrays_are_borrowed_not_copied(torch):
    # A copy of an input could not overlap out.
    x = np.zeros(8)
    for alias in (x, torch.from_numpy(x), OnlyDlpack(x)):
        with pytest.raises(foveal.InvalidArgument, match="contiguous: out must not overlap x"):
            foveal.contiguous(alias, out=x)


def test_out_may_interleave_with_the_input():
    image = np.arange(24).reshape(4, 2, 3)
    out = image[..., 1]
    assert foveal.contiguous(image[..., 0], out=out) is out
    np.testing.assert_array_equal(image[..., 1], image[..., 0])


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.ones(3, "f4"), ValueError, r"out must have shape \(4,\), got \(3,\)"),
        (np.ones(4, "f8"), TypeError, "out must be float32, got float64"),
        (np.broadcast_to(np.float32(1), 4), ValueError, "out must be writable"),
        (OnlyDlpack(np.broadcast_to(np.float32(1), 4)), ValueError, "out must be writable"),
        (np.ndarray(4, "f4", np.ones(1, "f4"), strides=0), ValueError, "overlap each other"),
        ([1.0] * 4, TypeError, "out must be an array"),
    ],
)
def test_a_bad_out_is_refused_before_any_write(out, error, message):
    with pytest.raises(error, match=f"^contiguous: .*{message}") as caught:
        foveal.contiguous(np.zeros(4, "f4"), out=out)
    assert isinstance(caught.value, foveal.Error)
    assert np.all(np.asarray(getattr(out, "array", out)) == 1)


def test_opaque_dtypes_of_one_size_are_told_apart():
    with pytest.raises(foveal.UnsupportedType, match="out must be >f4"):
        foveal.contiguous(np.zeros(2, ">f4"), out=np.zeros(2, "S4"))


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (None, "x must be an array, got None"),
        ("text", "x must be an array, got 'text'"),
        ([[1], [1, 2]], "x must be an array"),
        (np.array([None]), "x must be an array of fixed-size values"),
        (np.zeros((1,) * 17), "x must have at most 16 dimensions, got 17"),
    ],
)
def test_what_is_no_array_is_refused(x, message):
    with pytest.raises(foveal.Error, match=f"^contiguous: {message}"):
        foveal.contiguous(x)


def test_a_failed_allocation_raises(torch):
    for x in (np.broadcast_to(np.uint8(0), 2**60), torch.zeros(1, dtype=torch.uint8).expand(2**60)):
        with pytest.raises(foveal.OutOfMemory):
            foveal.contiguous(x)


def test_torch_results_are_ordinary_tensors(torch):
    x = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    with torch.device("meta"):
        result = foveal.contiguous(x)
    assert torch.equal(result, x)
    assert result.resize_(100).shape == (100,)


def test_torchs_lazy_bits_are_resolved(torch):
    x = torch.tensor([1 + 2j, 3 - 4j])
    assert foveal.contiguous(x.conj()).tolist() == [1 - 2j, 3 + 4j]
    assert foveal.contiguous(x.conj().imag).tolist() == [-2, 4]
    with pytest.raises(foveal.InvalidArgument, match="conjugate"):
        foveal.contiguous(x, out=torch.empty_like(x).conj())


def test_tensors_without_memory_are_refused(torch):
    for x in (torch.empty(2, 2, device="meta"), torch.eye(2).to_sparse()):
        with pytest.raises(foveal.UnsupportedType, match=r"^contiguous: x "):
            foveal.contiguous(x, out=torch.empty(2, 2))


def test_autograd_notices_a_write_to_out(torch):
    saved = torch.ones(3)
    loss = (torch.ones(3, requires_grad=True) * saved).sum()
    foveal.contiguous(torch.zeros(3), out=saved)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_errors_pickle():
    with pytest.raises(foveal.UnsupportedType) as caught:
        foveal.contiguous(None)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (foveal.UnsupportedType, str(caught.value))
