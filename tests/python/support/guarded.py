"""Arrays next to inaccessible pages, so that an access outside them ends the process."""

import ctypes
import mmap

import numpy as np

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def guarded(array, side="end"):
    """A C-contiguous copy whose last byte, or with side="start" its first, touches such a page."""
    page = mmap.PAGESIZE
    usable = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, usable + 2 * page), np.uint8)
    for offset in (0, page + usable):
        assert _libc.mprotect(memory.ctypes.data + offset, page, 0) == 0
    start = page if side == "start" else page + usable - array.nbytes
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
