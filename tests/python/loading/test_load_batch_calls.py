"""What load_batch takes, returns and raises."""

import functools
import io
import pickle

import numpy as np
import pytest
from PIL import Image

import foveal
from foveal import InvalidArgument, Spec, UnsupportedType
from support.pngs import saved
from support.process import run_python
from support.resizing import FILTERS, encoded, picture

FRAME = picture(np.random.default_rng(0), 60, 80)
JPEG = encoded(FRAME)
CUT = JPEG[: len(JPEG) * 3 // 4]
SIZE = (16, 24)


def images_of(*sources, **options):
    return foveal.load_batch(sources, SIZE, **options).images


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_every_kind_of_source(tmp_path, format):
    data = encoded(FRAME, format)
    path = tmp_path / "named.jpg"
    path.write_bytes(data)
    kinds = [path, str(path), bytearray(data), memoryview(data), io.BytesIO(data)]
    frame = FRAME if format == "PNG" else foveal.decode_jpeg(data)
    for image in images_of(data, *kinds, np.frombuffer(data, np.uint8)):
        np.testing.assert_array_equal(image, images_of(frame)[0])


def test_sources_may_be_an_array_a_generator_or_none():
    expected = images_of(FRAME, FRAME[::-1])
    for sources in [np.stack([FRAME, FRAME[::-1]]), (FRAME[::step] for step in (1, -1))]:
        np.testing.assert_array_equal(foveal.load_batch(sources, SIZE).images, expected)
    empty = foveal.load_batch([], SIZE, crops=np.zeros((0, 4), int), flips=[])
    assert (empty.images.shape, empty.transforms.shape) == ((0, 3, *SIZE), (0, 2, 3))


def test_a_frame_may_lack_its_axis_of_channels():
    expected = images_of(FRAME[..., :1], FRAME[..., 1:2])
    np.testing.assert_array_equal(images_of(FRAME[..., 0], FRAME[..., 1]), expected)
    stack = np.moveaxis(FRAME, 2, 0)[:2]
    np.testing.assert_array_equal(foveal.load_batch(stack, SIZE).images, expected)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK"])
@pytest.mark.parametrize("color", ["rgb", "gray", "unchanged"])
def test_a_pillow_image_loads_as_its_file_does(rng, mode, color):
    image = Image.fromarray(picture(rng, 30, 40)).convert(mode)
    file = saved(image, "TIFF")
    with Image.open(io.BytesIO(file)) as unloaded:
        batch = foveal.load_batch([file, image, unloaded], 9, color=color, interpolation="nearest")
        assert unloaded.copy().size == (40, 30)  # It has not been closed.
    assert (batch.images == batch.images[0]).all()


def test_a_pillow_image_that_fails_costs_only_its_slot(rng):
    pixels = picture(rng, 30, 40)
    cut = Image.open(io.BytesIO(saved(pixels)[:-500]))
    sources = [cut, Image.new("F", (4, 4)), Image.fromarray(pixels), pixels]
    batch = foveal.load_batch(sources, 9, on_error="record")
    assert list(batch.errors) == [0, 1]
    assert "truncated" in str(batch.errors[0])
    assert (batch.images[2] == batch.images[3]).all()
    with pytest.raises(foveal.DecodeError, match=r"sources\[0\] is a Pillow image.* mode F"):
        foveal.load_batch(sources[1:], 9)


@pytest.mark.parametrize("side", [24, np.int64(24), np.array(24)], ids=repr)
def test_one_number_is_a_square_size(side):
    expected = foveal.load_batch([JPEG], np.array([24, 24])).images
    np.testing.assert_array_equal(foveal.load_batch([JPEG], side).images, expected)
    assert foveal.infer("load_batch", [JPEG], side) == Spec([1, 3, 24, 24])


def test_the_filter_may_be_another_librarys_constant():
    modes = pytest.importorskip("torchvision.transforms").InterpolationMode
    for name, constant in FILTERS.items():
        expected = images_of(JPEG, interpolation=name)
        for given in (constant, int(constant), modes[name.upper()]):
            np.testing.assert_array_equal(images_of(JPEG, interpolation=given), expected)
    exact = images_of(JPEG, interpolation=modes.NEAREST_EXACT)
    np.testing.assert_array_equal(exact, images_of(JPEG, interpolation="nearest"))


def test_results_are_of_the_first_arrays_kind():
    torch = pytest.importorskip("torch")
    for batch in [
        foveal.load_batch([torch.from_numpy(FRAME)], SIZE),
        foveal.load_batch([JPEG], SIZE, flips=torch.tensor([False])),
        foveal.load_batch([JPEG], SIZE, dtype=torch.bfloat16),
        foveal.load_batch([JPEG], SIZE, out=torch.empty(1, 3, *SIZE)),
    ]:
        assert isinstance(batch.images, torch.Tensor)
        assert batch.transforms.dtype == torch.float64
    assert images_of(JPEG, dtype=np.float16).dtype == np.float16


def test_out_may_be_strided():
    out = np.zeros((2, *SIZE, 3), np.float32).transpose(0, 3, 1, 2)
    assert images_of(JPEG, FRAME, out=out) is out
    np.testing.assert_array_equal(out, images_of(JPEG, FRAME))


class FailingFile:
    def __init__(self, error):
        self.error = error

    def read(self):
        raise self.error


@pytest.mark.parametrize("threads", [1, 4])
def test_a_bad_source_costs_only_its_slot(tmp_path, threads):
    foveal.set_num_threads(threads)
    png = encoded(FRAME, "PNG")
    failures = [
        (tmp_path / "missing.jpg", foveal.FileNotFound, "missing.jpg"),
        (tmp_path, foveal.Error, tmp_path.name),
        (FailingFile(EOFError("cut archive")), OSError, "cannot be read.*cut archive"),
        (CUT, foveal.DecodeError, "truncated"),
        (b"", foveal.DecodeError, "empty"),
        (b"<html>not found</html>", foveal.DecodeError, "HTML.*cannot identify"),
        (png[:-999], foveal.DecodeError, "PNG.*truncated"),
        (encoded(FRAME[:9]), InvalidArgument, r"is 9 high.*crop.*\(0, 0, 60, 80\)"),
        (FRAME[:9], InvalidArgument, "is 9 high"),
    ]
    sources = [source for failure in failures for source in (JPEG, failure[0])]
    out = np.ones((len(sources), 3, *SIZE), np.float32)
    crops = [(0, 0, 60, 80)] * len(sources)
    batch = foveal.load_batch(sources, SIZE, crops=crops, mean=0.5, on_error="record", out=out)

    assert list(batch.errors) == list(range(1, len(sources), 2))
    for (index, recorded), (_, error, message) in zip(batch.errors.items(), failures, strict=True):
        with pytest.raises(error, match=rf"^load_batch: sources\[{index}\] .*{message}"):
            raise recorded
    assert (out[::2] == images_of(JPEG, mean=0.5)).all()
    assert not out[1::2].any()
    assert np.isfinite(batch.transforms[::2]).all()
    assert np.isnan(batch.transforms[1::2]).all()


def test_a_file_objects_own_error_is_kept():
    reset = ConnectionResetError()
    batch = foveal.load_batch([FailingFile(reset)], SIZE, on_error="record")
    assert isinstance(batch.errors[0], foveal.Error)
    assert batch.errors[0].__cause__ is reset
    with pytest.raises(ConnectionResetError):
        images_of(FailingFile(reset))
    with pytest.raises(KeyboardInterrupt):
        images_of(FailingFile(KeyboardInterrupt()), on_error="record")


def test_the_error_for_a_wrong_source_lists_frames_too():
    with pytest.raises(UnsupportedType, match=r"sources\[1\] must be a path, .* frame \[H, W, C\]"):
        images_of(JPEG, None)


def test_the_first_bad_file_is_the_one_raised(tmp_path):
    foveal.set_num_threads(4)
    (tmp_path / "cut.jpg").write_bytes(CUT)
    for _ in range(20):
        with pytest.raises(foveal.DecodeError, match=r"sources\[1\] '.*cut.jpg' .*truncated"):
            images_of(JPEG, tmp_path / "cut.jpg", "missing.jpg", b"")


def test_truncation_below_the_crop_is_still_an_error():
    with pytest.raises(foveal.DecodeError, match="truncated"):
        images_of(CUT, crops=[(0, 0, 8, 8)])


def test_allow_truncated_warns_and_loads_what_is_there():
    with pytest.warns(foveal.TruncatedWarning, match=r"sources\[1\]") as caught:
        images = images_of(JPEG, CUT, allow_truncated=True)
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(images[0, :, :3], images[1, :, :3])


def test_strict_refuses_a_missing_end_marker():
    np.testing.assert_array_equal(images_of(JPEG[:-2]), images_of(JPEG))
    with pytest.raises(foveal.DecodeError):
        images_of(JPEG[:-2], strict=True)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_max_pixels(format):
    data = encoded(FRAME, format)
    images_of(data, max_pixels=60 * 80)
    with pytest.raises(foveal.DecodeError, match="max_pixels"):
        images_of(data, max_pixels=60 * 80 - 1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"sources": "a.jpg"}, UnsupportedType, "sources must be a sequence"),
        ({"sources": JPEG}, UnsupportedType, "sources must be a sequence"),
        ({"sources": [None]}, UnsupportedType, r"sources\[0\] must be a path"),
        ({"sources": [FRAME / 2]}, UnsupportedType, r"sources\[0\] must be uint8, got float64"),
        ({"sources": [FRAME[..., :2]]}, InvalidArgument, "1, 3 or 4 channels"),
        ({"sources": FRAME}, InvalidArgument, r"\[H, W, C\]"),
        ({"size": (0, 1)}, InvalidArgument, "size must be at least"),
        ({"crops": [0, 0, 1, 1]}, InvalidArgument, r"crops must be integers of shape \[N, 4\]"),
        ({"crops": np.ones((1, 4))}, UnsupportedType, "crops.* integers"),
        ({"crops": np.ones((2, 4), int)}, InvalidArgument, "sources and of crops .* got 1 and 2"),
        ({"crops": [(2**63 - 1, 0, 9, 9)]}, InvalidArgument, "crop must lie inside"),
        ({"flips": [True, False]}, InvalidArgument, "sources and of flips"),
        ({"flips": True}, UnsupportedType, "flips must be a sequence of booleans"),
        ({"letterbox": True, "resize_shorter": 9}, InvalidArgument, "at most one of"),
        ({"resize_shorter": 0}, InvalidArgument, "resize_shorter must be at least 1"),
        ({"resize_shorter": 2**62}, InvalidArgument, r"below 2\^31"),
        ({"interpolation": 9}, InvalidArgument, "interpolation must be .*, got 9"),
        ({"fill": 256}, InvalidArgument, "fill must be an integer from 0 to 255"),
        ({"color": "rgba"}, InvalidArgument, "color must be 'rgb', 'gray' or 'unchanged'"),
        ({"mean": (1, 2)}, InvalidArgument, "mean must have 1 value or 3, got 2"),
        ({"std": 0}, InvalidArgument, "std must be finite and not 0"),
        ({"mean": 0.5, "dtype": "uint8"}, InvalidArgument, "mean needs a float dtype"),
        ({"dtype": "float64"}, UnsupportedType, "dtype must be .*, got float64"),
        ({"dtype": object()}, UnsupportedType, "dtype must be uint8"),
        ({"dtype": "bfloat16"}, UnsupportedType, "bfloat16"),
        ({"on_error": "skip"}, InvalidArgument, "on_error must be 'raise' or 'record'"),
        ({"out": np.zeros(3, np.float32)}, InvalidArgument, "out must have shape"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=f"^load_batch: .*{message}"):
        foveal.load_batch(**{"sources": [JPEG], "size": SIZE, **arguments})


def test_out_must_not_overlap_a_source():
    frames = np.stack([FRAME, FRAME])
    with pytest.raises(InvalidArgument, match=r"out must not overlap sources\[0\]"):
        foveal.load_batch(
            frames, (60, 80), dtype="uint8", output_layout="channels_last", out=frames
        )


def test_inference_describes_the_images():
    assert foveal.infer("load_batch", ["a.jpg", "b.jpg"], SIZE) == Spec([2, 3, *SIZE])
    options = {"color": "gray", "dtype": "uint8", "output_layout": "channels_last"}
    result = foveal.infer("load_batch", Spec([(1, 8)]), SIZE, crops=Spec([(4, 9), 4]), **options)
    assert result == Spec([(4, 8), *SIZE, 1], "uint8")
    assert foveal.infer("load_batch", Spec(None), SIZE, flips=[True] * 5).shape[0] == 5
    with pytest.raises(InvalidArgument, match="crops"):
        foveal.infer("load_batch", Spec([2]), SIZE, crops=Spec([3, 4]))


def test_options_results_and_errors_pickle():
    load = functools.partial(foveal.load_batch, size=SIZE, letterbox=True, on_error="record")
    batch = pickle.loads(pickle.dumps(load))([JPEG, CUT, "missing.jpg"])
    copy = pickle.loads(pickle.dumps(batch))
    np.testing.assert_equal([copy.images, copy.transforms], [batch.images, batch.transforms])
    assert list(map(repr, copy.errors.values())) == list(map(repr, batch.errors.values()))
    assert isinstance(copy.errors[2], FileNotFoundError)


def test_other_formats_are_named_without_pillow(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(FRAME, "BMP"))
    process = run_python(f"""
        import sys
        sys.modules["PIL"] = None
        import foveal
        print(foveal.load_batch([{str(tmp_path / "a.jpg")!r}], (4, 4), on_error="record").errors)
    """)
    assert "BMP, and other formats need Pillow" in process.stdout


def test_ctrl_c_stops_a_long_batch(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(np.tile(FRAME, (30, 30, 1))))
    process = run_python(f"""
        import signal
        import numpy as np
        import foveal
        out = np.full((20000, 3, 1, 1), -1, np.float32)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            paths = [{str(tmp_path / "a.jpg")!r}] * len(out)
            foveal.load_batch(paths, (1, 1), on_error="record", out=out)
        except KeyboardInterrupt:
            print("stopped", (out[-1] == -1).all())
    """)
    assert process.stdout == "stopped True\n"
