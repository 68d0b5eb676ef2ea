"""What the extension makes of arguments whose own methods raise, or give awkward text."""

import pytest
from PIL import Image

import foveal

# As os.listdir gives a name that is not UTF-8.
NAME, ESCAPED = "caf\udce9", r"caf\\udce9"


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


def test_a_reason_of_pillows_that_is_not_utf8_is_escaped():
    image = Image.new("RGB", (2, 2))
    image.load = raising("load", OSError(NAME)).load
    with pytest.raises(foveal.DecodeError, match=ESCAPED):
        foveal.load_batch([image], (2, 2))
