"""`out=` where a write could be lost, or a gradient."""

import ctypes

import numpy as np
import pytest

import foveal
from support.dlpack import OnlyDlpack

pytestmark = pytest.mark.skipif(np.__version__ < "2.1", reason="NumPy lacks DLPack 1")


class ExportsACopy(OnlyDlpack):
    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | {"copy": True})


class HidesItsCopy(OnlyDlpack):
    def __dlpack__(self, stream=None):
        return self.array.copy().__dlpack__()


class FromTheFuture(OnlyDlpack):
    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
        ctypes.c_uint32.from_address(address(capsule, b"dltensor_versioned")).value = 2
        return capsule


@pytest.mark.parametrize("producer", [ExportsACopy, HidesItsCopy])
def test_a_copy_may_be_read_but_not_written(producer):
    x = np.arange(4.0)
    assert foveal.contiguous(producer(x)).tolist() == x.tolist()
    with pytest.raises(foveal.InvalidArgument, match="out must share its memory through DLPack"):
        foveal.contiguous(x, out=producer(np.zeros(4)))


def test_another_major_version_is_refused():
    x = np.arange(4.0)
    with pytest.raises(
        foveal.UnsupportedType, match="x must be exported as DLPack 1, got version 2"
    ):
        foveal.contiguous(FromTheFuture(x))
    with pytest.raises(foveal.UnsupportedType, match="out must be exported as DLPack 1"):
        foveal.contiguous(x, out=FromTheFuture(x.copy()))


def test_a_call_with_out_has_no_gradient():
    torch = pytest.importorskip("torch")
    image, field, eye = (
        tensor.requires_grad_()
        for tensor in (torch.rand(1, 2, 4, 5), torch.rand(1, 4, 5, 2), torch.eye(3))
    )
    rois = torch.tensor([[0.0, 0, 0, 3, 3]])
    for function, *arguments in [
        (foveal.contiguous,),
        (foveal.strided_slice, [0], [1]),
        (foveal.resize, (3, 3)),
        (foveal.grid_sample, field),
        (foveal.warp_flow, field),
        (foveal.warp_affine, eye[:2], (3, 3)),
        (foveal.warp_perspective, eye, (3, 3)),
        (foveal.roi_align, rois, 2),
        (foveal.roi_pool, rois, 2),
    ]:
        expected = function(image, *arguments)
        out = torch.empty_like(expected)
        assert function(image, *arguments, out=out) is out
        assert (expected.requires_grad, out.requires_grad) == (True, False)
        assert torch.equal(out, expected)
