import numpy as np
import pytest

import foveal
from foveal import InvalidArgument, Spec, UnsupportedType

IMAGE = np.zeros((1, 3, 4, 5), np.float32)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"input": IMAGE[0]}, InvalidArgument, r"input must have shape \[N, C, H, W\], got \(3,"),
        ({"input": IMAGE[:, :, :0]}, InvalidArgument, "height and width must be at least 1"),
        ({"input": IMAGE.astype("int32")}, UnsupportedType, "input must be .*, got int32"),
        ({"size": 4}, UnsupportedType, "size must be a sequence of integers, got 4"),
        ({"size": (1,)}, InvalidArgument, r"size must be \(height, width\) or \(depth, "),
        ({"size": (1, 2, 3)}, InvalidArgument, r"input must have shape \[N, C, D, H, W\] for a"),
        ({"input": IMAGE[None], "size": (0, 2, 2)}, InvalidArgument, r"at least \(1, 1, 1\)"),
        ({"mode": "box", "antialias": False}, InvalidArgument, "must be true for mode 'box'"),
        ({"mode": "nearest", "align_corners": True}, InvalidArgument, "align_corners must be"),
        ({"size": (0, 2)}, InvalidArgument, r"size must be at least \(1, 1\), got \(0, 2\)"),
        ({"size": (2**40, 2**40)}, InvalidArgument, r"more than 2\^63 bytes"),
        ({"mode": "area"}, InvalidArgument, "mode must be 'nearest', .*, got 'area'"),
        ({"mode": "lanczos", "antialias": False}, InvalidArgument, "antialias must be true"),
        ({"pass_order": "x"}, InvalidArgument, "pass_order must be 'horizontal_first'"),
        ({"out": IMAGE.copy()}, InvalidArgument, r"out must have shape \(1, 3, 2, 2\)"),
        ({"out": IMAGE[..., :2, :2]}, InvalidArgument, "out must not overlap input"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=f"^resize: .*{message}"):
        foveal.resize(**{"input": IMAGE, "size": (2, 2), **arguments})


def test_empty_batches_and_zero_channels():
    assert foveal.resize(IMAGE[:0], (2, 7)).shape == (0, 3, 2, 7)
    assert foveal.resize(IMAGE[:, :0], (2, 7)).shape == (1, 0, 2, 7)


def test_unaligned_input():
    unaligned = np.frombuffer(bytes(1) + np.arange(60, dtype="f4").tobytes(), "f4", offset=1)
    image = unaligned.reshape(IMAGE.shape)
    np.testing.assert_array_equal(foveal.resize(image, (3, 9)), foveal.resize(image.copy(), (3, 9)))


def test_inference_keeps_the_batch_and_the_channels():
    spec = Spec([(1, 8), None, (0, 9), 3], "uint8")
    result = foveal.infer(
        "resize", spec, (5, 6), layout="channels_last", output_layout="channels_first"
    )
    assert result == Spec([(1, 8), 3, 5, 6], "uint8")
    assert foveal.infer(foveal.resize, Spec(None), (5, 6)).shape == (None, None, 5, 6)
    with pytest.raises(InvalidArgument, match="at least 1"):
        foveal.infer("resize", Spec([1, 1, 0, None]), (5, 6))
