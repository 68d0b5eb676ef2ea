"""The matrix products of `deform_conv2d`, which go to the caller's own BLAS."""

import sys
from typing import Any

from foveal._numpy import np


def multiply_matrices(a: Any, b: Any, result: Any, like: object) -> None:
    """For stacks of matrices. It uses torch if `like` is a tensor, and else NumPy."""
    torch: Any = sys.modules.get("torch")
    if not isinstance(like, getattr(torch, "Tensor", ())):
        with np.errstate(all="ignore"):
            np.matmul(a, b, out=result)
    elif len(a) == 1:
        torch.mm(torch.from_numpy(a[0]), torch.from_numpy(b[0]), out=torch.from_numpy(result[0]))
    else:
        torch.bmm(torch.from_numpy(a), torch.from_numpy(b), out=torch.from_numpy(result))
