"""The matrix products of `deform_conv2d`, which go to the caller's own BLAS."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

from foveal._numpy import np

# OpenBLAS hangs a process that forks while another thread multiplies, so a fork waits for ours.
# New products wait for the fork in turn, or those of many threads would never all be done.
_multiplying: set[int] = set()
_forking: set[int] = set()
_changed = threading.Condition()


@contextlib.contextmanager
def _holding_off_forks() -> Iterator[None]:
    try:
        with _changed:
            _changed.wait_for(lambda: _forking <= {threading.get_ident()})
            _multiplying.add(threading.get_ident())
        yield
    finally:
        with _changed:
            _multiplying.discard(threading.get_ident())
            _changed.notify_all()


def _wait_for_products() -> None:
    _changed.acquire()
    _forking.add(threading.get_ident())
    _changed.wait_for(lambda: _multiplying <= {threading.get_ident()})


def _resume_in_parent() -> None:
    _forking.discard(threading.get_ident())
    _changed.notify_all()
    _changed.release()


def _resume_in_child() -> None:
    _forking.clear()
    _changed.release()


os.register_at_fork(
    before=_wait_for_products, after_in_parent=_resume_in_parent, after_in_child=_resume_in_child
)


def multiply_matrices(a: Any, b: Any, result: Any, like: object) -> None:
    """For stacks of matrices. It uses torch if `like` is a tensor, and else NumPy."""
    torch: Any = sys.modules.get("torch")
    if not isinstance(like, getattr(torch, "Tensor", ())):
        with _holding_off_forks(), np.errstate(all="ignore"):
            np.matmul(a, b, out=result)
    elif len(a) == 1:
        torch.mm(torch.from_numpy(a[0]), torch.from_numpy(b[0]), out=torch.from_numpy(result[0]))
    else:
        torch.bmm(torch.from_numpy(a), torch.from_numpy(b), out=torch.from_numpy(result))
