"""Calls every operator with more and more address space, until it has enough. Prints, as JSON,
how often each was refused."""

import json
import resource

import numpy as np

import foveal
from stress.calls import CALLS, identical
from stress.process import MIB, in_child, mapped_bytes


def with_room(room, call):
    """The result, or None if the call ran out of memory."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped_bytes() + room, limits[1]))
    try:
        return call()
    except foveal.OutOfMemory:
        return None
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def refusals(name):
    call = CALLS[name](0.1 if "nms" not in name else 1)
    # The pool's helpers start now, since there will be no room for their stacks.
    foveal.set_num_threads(3)
    foveal.contiguous(np.zeros((1000, 1000), np.uint8).T)
    # OpenBLAS ends the process if it cannot allocate, so it gets its one buffer now.
    np.ones((200, 200)) @ np.ones((200, 200))

    count = room = 0
    while (result := with_room(room, call)) is None:
        assert room < 1024 * MIB, f"{name} never has enough"
        count += 1
        room += room // 4 + 16 * 1024
    assert identical(result, call()), f"{name} gave another result when memory was short"
    return count


if __name__ == "__main__":
    print(json.dumps({name: in_child(refusals, name) for name in CALLS}))
