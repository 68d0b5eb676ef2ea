"""Each hook on its own: what it serves, what it declines, and that both are Pillow's."""

import functools
import io
import itertools
import pickle

import numpy as np
import pytest
from PIL import Image, ImageFile, JpegImagePlugin

import foveal
from support.pillow import (
    JPEG_ROW,
    assert_unchanged,
    file_of,
    noise,
    observed,
    opened,
    outcome,
    reasons,
    served,
)

RESIZE = "PIL.Image.resize"
NEAREST = Image.Resampling.NEAREST


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "CMYK"])
def test_resize_with_every_filter_and_box(simd_target, mode, rng):
    calls = []
    for index, resample in enumerate([None, 1, 2, 3, 4, 5] * 7):
        width, height = map(int, rng.integers(2, 90, 2))
        left, top = rng.uniform(0, 1, 2) * (width - 1, height - 1)
        box = (float(left), float(top), width - (width - left - 1) / 3, height)
        size = tuple(
            map(int, rng.integers(91, 130, 2) if index % 5 == 0 else rng.integers(1, 90, 2))
        )
        calls.append((noise(mode, (width, height)), size, resample, box if index % 2 else None))
    assert_unchanged(lambda: [Image.Image.resize(*call) for call in calls])
    assert served(RESIZE) == len(calls)


@pytest.mark.parametrize(
    ("mode", "arguments", "reason"),
    [
        ("P", [(20, 20)], "the original is as fast"),
        ("1", [(20, 20)], "the original is as fast"),
        ("RGB", [(20, 20), NEAREST], "the original is as fast"),
        ("RGB", [(61, 43)], "the original is as fast"),
        ("RGB", [(57, 43), None, (2 + 1e-9, 0, 59, 43)], "the original is as fast"),
        ("I;16", [(20, 20), NEAREST], "the original is as fast"),
        ("F", [(20, 20)], "mode F"),
        ("RGB", [(20, 20), 9], "a filter that foveal does not have"),
        ("RGB", [(0, 20)], "arguments that foveal refuses"),
        ("RGB", [(20.0, 20)], "arguments that foveal refuses"),
        ("RGB", [(20, 20, 3)], "arguments that foveal refuses"),
        ("RGB", [(20, 20), None, (0, 0, 62, 43)], "arguments that foveal refuses"),
        ("RGB", [(20, 20), None, (0, 0, float("nan"), 43)], "arguments that foveal refuses"),
        ("RGB", [(20, 20), None, (0, 0, 9)], "arguments that foveal refuses"),
        ("RGB", [(20, 20), None, None, 0.5], "arguments that foveal refuses"),
    ],
)
def test_resize_declines(mode, arguments, reason):
    assert_unchanged(lambda: noise(mode).resize(*arguments))
    assert reason in reasons(RESIZE)


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_resize_with_a_reducing_gap(mode, rng):
    image, calls = noise(mode, (120, 90)), []
    for index in range(60):
        size = tuple(rng.integers(1, 41, 2).tolist()) if index % 4 else (30, 30)
        box = (*rng.uniform(0, 40, 2).tolist(), 111.5, 90) if index % 3 else None
        calls.append((size, 1 + index % 5, box, [1, 1.5, 2.0, 3][index // 2 % 4]))
    assert_unchanged(lambda: [image.resize(*call) for call in calls])
    assert served(RESIZE) == len(calls)


@pytest.mark.parametrize("size", [(50, 43), (61, 30), (50, 30)])
def test_resize_counts_in_pillows_statistics(size):
    image = noise("L")

    def images_made():
        image.resize(size)  # The self-check.
        before = Image.core.get_stats()["new_count"]
        image.resize(size)
        return Image.core.get_stats()["new_count"] - before

    assert_unchanged(images_made)
    assert served(RESIZE) == 2


def test_a_size_may_be_any_sequence():
    image = noise("RGB")
    assert_unchanged(lambda: [image.resize(size) for size in ([9, 8], np.array([9, 8]))])


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int64])
def test_sizes_and_boxes_of_numpys_integers(dtype):
    image = noise("RGB", (320, 240))
    size, box = (tuple(np.array(numbers, dtype)) for numbers in ([300, 230], [5, 9, 290, 235]))
    tilt = Image.Transform.AFFINE, (1, 0.2, 0, 0, 1, 0)
    assert_unchanged(
        lambda: [image.resize(size), image.resize(size, box=box), image.transform(size, *tilt)],
        thresholds=True,
    )
    assert (served(RESIZE), served("PIL.Image.transform")) == (2, 1)
    assert_unchanged(lambda: image.resize((30, 20), box=box, reducing_gap=np.float32(2)))


def test_a_box_may_change_after_a_resize():
    def run():
        box = [np.array(edge) for edge in (2.0, 3.0, 50.0, 40.0)]
        image = opened(file_of()).resize((20, 20), box=box)
        box[0] += 9
        return image

    assert_unchanged(run)


def test_small_calls_are_left_to_pillow():
    file = file_of(size=(16, 16))
    assert_unchanged(lambda: opened(file).resize((9, 9)).tobytes(), thresholds=True)
    for row in (JPEG_ROW, RESIZE, "PIL.Image.tobytes"):
        assert (served(row), reasons(row)) == (0, ["too small to gain"])


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_the_way_to_numpy(simd_target, mode):
    images = [noise(mode, (width, 3)) for width in range(1, 140, 3)]

    def export():
        arrays = [np.asarray(image) for image in images]
        return [(a.tobytes(), a.shape, a.dtype, a.flags.writeable) for a in arrays]

    assert_unchanged(export)
    assert served("PIL.Image.tobytes") == len(images)


def test_a_raw_encoder_of_the_programs_own_runs(monkeypatch):
    class Constant(ImageFile.PyEncoder):
        def encode(self, bufsize):
            return 4, 1, b"same"

    file = file_of()
    with foveal.enabled(thresholds=False):
        opened(file).tobytes()  # The self-check.
        monkeypatch.setitem(Image.ENCODERS, "raw", Constant)
        assert opened(file).tobytes() == b"same"


def test_an_image_in_several_blocks_of_memory():
    file, before = file_of(size=(300, 200)), Image.core.get_block_size()
    Image.core.set_block_size(4096 * 3)
    try:
        assert_unchanged(lambda: [im := opened(file), im.load()[0, 0], im.resize((333, 150))])
    finally:
        Image.core.set_block_size(before)
    assert served(JPEG_ROW) == served(RESIZE) == 1


def test_an_image_on_borrowed_memory():
    pixels = np.asarray(noise("L"))
    upside_down = Image.frombuffer("L", (50, 43), pixels, "raw", "L", 61, -1)
    assert_unchanged(lambda: [upside_down.resize((31, 50)), upside_down.tobytes()])
    assert served(RESIZE) == 1


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}])
def test_every_order_of_steps(mode, options):
    file = file_of(mode, **options)
    steps = [
        lambda im: im.convert("RGB"),
        lambda im: im.crop((3, 2.5, im.width - 1, im.height - 4)),
        lambda im: im.resize((im.width * 2 // 3, im.height + 5)),
        lambda im: im.resize((im.width + 3, im.height - 7), NEAREST),
        lambda im: im.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        lambda im: im.transpose(Image.Transpose.ROTATE_270),
    ]

    def run(chain):
        image = opened(file)
        for step in chain:
            image = step(image)
        return image

    chains = list(itertools.product(steps, repeat=3))
    assert_unchanged(lambda: [observed(run(chain)) for chain in chains])
    assert served(JPEG_ROW) == len(chains)
    assert served("PIL.Image.crop") > 60  # So the images did stay deferred.


@pytest.mark.parametrize("size", [(40, 9), (9, 40), (50, 3)])
def test_every_turn_around_a_resize(size):
    """Each size takes its passes in another order under some release."""
    files = file_of(), file_of("L", (5, 600)), file_of("L", (600, 5))

    def run():
        return [
            opened(file).transpose(before).resize(size, box=(1, 0.5, 5, 4)).transpose(after)
            for file, before, after in itertools.product(files, range(7), (0, 2, 6))
        ]

    assert_unchanged(run)
    assert served("PIL.Image.transpose") == 2 * served(RESIZE) == 126


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize(
    "options", [{}, {"subsampling": 0}, {"subsampling": 1}, {"progressive": True}]
)
def test_thumbnails_are_decoded_at_a_reduced_size(mode, options):
    file = file_of(mode, (203, 141), **options)

    def run(side):
        thumbnail, draft = opened(file), opened(file)
        thumbnail.thumbnail((side, side))
        draft.draft(None, (side, side))
        return thumbnail, draft.crop((3, 2, 17, 11)), draft

    assert_unchanged(lambda: [run(side) for side in (3, 8, 17, 30, 70)])
    assert served(JPEG_ROW) == 10


@pytest.mark.parametrize(
    ("row", "step"),
    [
        ("convert", lambda im: im.convert("RGB")),
        ("copy", lambda im: im.copy()),
        ("crop", lambda im: im.crop(box=[1, 2, 30, 40])),
        ("transpose", lambda im: im.transpose(1)),
        ("resize", lambda im: im.resize(size=(7, 9), resample=2)),
    ],
)
def test_steps_are_served_and_carry_the_metadata(row, step):
    file = file_of(comment=b"note", dpi=(7, 9), icc_profile=b"profile")
    assert_unchanged(lambda: step(opened(file)))
    assert served(f"PIL.Image.{row}") == 1


@pytest.mark.parametrize(
    "step",
    [
        lambda im: im.convert("P"),
        lambda im: im.convert(),
        lambda im: im.convert("nonsense"),
        lambda im: im.convert("RGB", (0.5,) * 12).tobytes(),
        lambda im: im.crop(),
        lambda im: im.crop((-3, 0, 70, 9)),
        lambda im: im.crop((9, 0, 3, 9)),
        lambda im: im.crop((3, 3, 3, 3)),
        lambda im: im.crop((0, 0, float("inf"), 3)),
        lambda im: im.crop((0, 0, 3)),
        lambda im: im.transpose(Image.Transpose.ROTATE_90),
        lambda im: im.transpose(99),
        lambda im: im.transpose(),
        lambda im: Image.Image.resize(self=im, size=(9, 9)),
        lambda im: Image.Image.copy(),
        lambda im: im.tobytes("raw", "BGR"),
        lambda im: [im.draft("L", None), im],
        lambda im: [im.draft("RGB", (20, 20)), im],
        lambda im: [im.draft("YCbCr", None), im],
        lambda im: [im.thumbnail((9, 9)), im],
        lambda im: [im.verify(), im.convert("RGB")],
        lambda im: [im.close(), im.resize((9, 9))],
        lambda im: [im.load(), im.close(), im.copy()][1:],
        lambda im: pickle.dumps(im.convert("RGB")),
        lambda im: pickle.loads(pickle.dumps(im)),
    ],
)
def test_other_calls_on_a_file(step):
    file = file_of()
    assert_unchanged(lambda: step(opened(file)))


@pytest.mark.parametrize("allow", [False, True])
def test_a_flawed_file_raises_from_the_same_call(monkeypatch, allow):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", allow)
    file = file_of(size=(200, 150), quality=95)
    cut = file[: len(file) // 2]

    def run(flawed):
        try:
            image = opened(flawed).convert("RGB")
        except OSError as error:
            return "from convert", str(error)
        return image.crop((5, 5, 150, 140))

    for flawed in (cut, cut + b"\xff\xd9", file[:-2], cut + b"\xff\xc0" + file[len(cut) :]):
        assert_unchanged(lambda: run(flawed))  # noqa: B023


def test_seeded_damage_gives_pillows_pixels(rng):
    files = [file_of(size=(90, 70), **options) for options in ({}, {"restart_marker_rows": 1})]
    runs = []
    for index in range(400):
        damaged = bytearray(files[index % 2])
        for place in rng.integers(2, len(damaged), 1 + index % 3):
            damaged[place] = rng.integers(256)
        top = index % 40

        def run(damaged=damaged, top=top):
            image = opened(damaged)
            if image.width * image.height > 10**5:
                return None
            if top < 12:
                image.draft(None, (30, 30))
            try:
                part = image.crop((0, top, 40, top + 20))
            except OSError as error:
                return "from crop", str(error)
            return part

        runs.append(run)
    assert_unchanged(lambda: [outcome(run) for run in runs])
    assert "damage within a scan, found when it was decoded" in reasons(JPEG_ROW)


def test_real_files_of_every_kind(data):
    def run(path, draft):
        with Image.open(path) as image:
            if image.width * image.height >= 2**22:
                return None
            if b"\xff\xc3" not in path.read_bytes():  # If it is lossless, Pillow may crash.
                image.draft(None, draft)
            return image.convert("RGB").resize((50, 40))

    paths = [path for path in (data / "jpeg").rglob("*.jp*g") if path.stat().st_size < 2**18]
    calls = [functools.partial(run, *call) for call in itertools.product(paths, (None, (8, 8)))]
    assert_unchanged(lambda: [outcome(call) for call in calls])
    assert served(JPEG_ROW) > len(paths)


def test_arithmetic_coding_is_left_to_pillow():
    """Pillow raises for such a file if that is longer than one of its reads."""
    file = file_of().replace(b"\xff\xc0", b"\xff\xc9", 1)
    assert_unchanged(lambda: opened(file).convert("RGB"))
    assert (served(JPEG_ROW), len(reasons(JPEG_ROW))) == (0, 1)


def test_the_file_is_left_where_pillow_leaves_it():
    stream = file_of() + bytes(200_000)

    def run():
        file = io.BytesIO(stream)
        Image.open(file).load()
        return file.tell(), file.closed

    assert_unchanged(run)
    assert served(JPEG_ROW) == 1


def test_the_frames_of_an_mpo_file():
    file = file_of(format="MPO", save_all=True, append_images=[noise("RGB")])

    def run():
        image = opened(file)
        frames = []
        for frame in (0, 1, 0):
            image.seek(frame)
            frames.append(image.convert("RGB"))
        return frames

    first, second, _ = assert_unchanged(run)
    assert first != second
    assert served(JPEG_ROW) >= 1


def test_pillows_limit_on_pixels(monkeypatch):
    file = file_of()

    def run():
        monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
        image = opened(file)
        monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 600)
        return image.crop((0, 0, 30, 30)), image.crop((0, 0, 40, 40))

    assert assert_unchanged(run)[0] is Image.DecompressionBombError


def test_a_subclass_reads_its_file_its_own_way():
    class Inverted(JpegImagePlugin.JpegImageFile):
        def load_end(self):
            self.im = self.im.chop_invert()

    file = file_of()
    assert_unchanged(lambda: Inverted(io.BytesIO(file)).convert("RGB"))
    assert served(JPEG_ROW) == 0


def test_uninstalling_restores_pillow():
    def snapshot():
        members = dict(vars(Image.Image))
        return members, [getattr(x, "__code__", None) for x in members.values()], {**Image.DECODERS}

    file, before = file_of(), snapshot()
    with foveal.enabled():
        assert snapshot() != before
        image = opened(file).convert("RGB")
    assert snapshot() == before
    assert type(image.im) is type(noise("L").im)
