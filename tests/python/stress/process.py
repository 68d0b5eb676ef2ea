"""This process's memory, on Linux with glibc, and calls in a forked copy of it."""

import ctypes
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

MIB = 2**20
_LIBC = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def mapped_bytes():
    _LIBC.malloc_trim(0)
    return _status("VmSize")


def resident_bytes():
    _LIBC.malloc_trim(0)
    return _status("VmRSS")


def with_peak_bytes(call):
    """The result, and by how much the resident memory rose during the call."""
    before, code_before = resident_bytes(), _status("RssFile")
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    result = call()
    return result, _status("VmHWM") - before - (_status("RssFile") - code_before)


def keep_freed_pages():
    """From now on no call pays for page faults, as with the benchmark's warm allocator."""
    _LIBC.mallopt(_M_MMAP_MAX, 0)
    _LIBC.mallopt(_M_TRIM_THRESHOLD, -1)


def in_child(function, *arguments):
    """What the call leaves behind, such as scratch memory for reuse, ends with the child."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()
