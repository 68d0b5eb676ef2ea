"""What the extension makes of arguments whose own methods raise, or give awkward text."""

import numpy as np
import pytest

import foveal

# As os.listdir gives a name that is not UTF-8.
NAME, ESCAPED = "caf\udce9", r"caf\\udce9"
BOXES, SCORES = np.zeros((1, 4), np.float32), np.zeros(1, np.float32)
IMAGE = np.zeros((1, 1, 2, 2), np.float32)


class Named:
    def __repr__(self):
        return NAME


def raising(method, error, **members):
    def fail(*arguments, **keywords):
        raise error

    return type("Raising", (), {method: fail, **members})()


def test_a_repr_that_is_not_utf8_is_escaped():
    with pytest.raises(foveal.UnsupportedType, match=f"got {ESCAPED}"):
        foveal.decode_image(Named())


def test_a_failed_export_that_is_not_utf8_is_escaped():
    array = raising("__dlpack__", OSError(NAME), __dlpack_device__=lambda self: (1, 0))
    with pytest.raises(foveal.UnsupportedType, match=f"DLPack: {ESCAPED}"):
        foveal.contiguous(array)


def test_a_failed_read_that_is_not_utf8_is_escaped():
    batch = foveal.load_batch([raising("read", OSError(Named()))], (2, 2), on_error="record")
    with pytest.raises(foveal.FileAccessError, match=ESCAPED):
        raise batch.errors[0]


CONVERSIONS = {
    "__index__": lambda value: foveal.nms(BOXES, SCORES, 0.5, max_output=value),
    "__float__": lambda value: foveal.nms(BOXES, SCORES, value),
    "__bool__": lambda value: foveal.resize(IMAGE, (1, 1), antialias=value),
    "__array__": foveal.contiguous,
    "__fspath__": foveal.decode_image,
}


@pytest.mark.parametrize("method", CONVERSIONS)
def test_a_failed_conversion_is_refused_unless_it_was_interrupted(method):
    with pytest.raises(foveal.Error, match="must be"):
        CONVERSIONS[method](raising(method, ValueError()))
    with pytest.raises(KeyboardInterrupt):
        CONVERSIONS[method](raising(method, KeyboardInterrupt()))


def test_the_error_of_iterating_over_sources_is_kept():
    with pytest.raises(FileNotFoundError, match="no list"):
        foveal.load_batch(raising("__iter__", FileNotFoundError("no list")), (2, 2))


def test_a_choice_is_compared_in_full():
    with pytest.raises(foveal.InvalidArgument, match="mode must be"):
        foveal.resize(IMAGE, (1, 1), mode="nearest\0")
