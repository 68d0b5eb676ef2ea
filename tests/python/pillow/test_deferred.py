"""A deferred image saves work, and a program cannot tell it from Pillow's."""

import copy
import gc
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import foveal
from foveal import _core
from support.pillow import assert_unchanged, file_of, is_deferred, observed, opened
from support.process import run_python

FILE = file_of(size=(160, 120))


@pytest.fixture
def passes(monkeypatch):
    """The recipe of each pass over a file."""
    foveal.install()
    np.asarray(train_steps(opened(FILE).copy()))  # The self-checks.
    recipes = []
    for name in ("render_image", "render_bytes"):

        def record(recipe, *arguments, render=getattr(_core, name)):  # noqa: B008
            if type(recipe.source) is bytes:
                recipes.append(recipe)
            return render(recipe, *arguments)

        monkeypatch.setattr(_core, name, record)
    return recipes


def train_steps(image):
    return ImageOps.mirror(image.convert("RGB").crop((10, 20, 70, 80)).resize((32, 32)))


def test_a_chain_is_one_pass_over_its_region(passes):
    np.asarray(train_steps(opened(FILE)))
    (recipe,) = passes
    assert (recipe.resize.x.input[:2], recipe.resize.y.input[:2]) == ((10, 60), (20, 60))


def test_so_it_is_after_load_and_exif_transpose(passes):
    image = opened(FILE)
    image.load()
    np.asarray(train_steps(ImageOps.exif_transpose(image)))
    assert [recipe.size for recipe in passes] == [(32, 32)]


def test_and_for_a_photograph_that_lies_on_its_side(passes):
    exif = Image.Exif()
    exif[0x0112] = 6
    np.asarray(train_steps(ImageOps.exif_transpose(opened(file_of(size=(160, 120), exif=exif)))))
    assert [recipe.size for recipe in passes] == [(32, 32)]


def test_many_crops_decode_each_image_once(passes):
    def crops():
        image = opened(FILE).convert("RGB")
        return [np.asarray(train_steps(image)) for _ in range(10)]

    crops()
    assert len(passes) <= 2
    passes.clear()
    for _ in range(100):
        crops()
    # Now and then one more pass finds out whether the program still crops each image twice.
    assert 100 <= len(passes) <= 105


def test_so_does_an_export_that_is_followed_by_drawing(passes):
    for _ in range(20):
        image = opened(FILE).convert("RGB")
        np.asarray(image)
        ImageDraw.Draw(image).point((0, 0))
    assert 20 <= len(passes) <= 22


def test_a_second_resize_is_no_second_use(passes):
    for _ in range(2):
        train_steps(opened(FILE)).resize((20, 20))
    assert [recipe.size for recipe in passes] == [(32, 32)] * 2


def test_a_load_of_the_programs_own_gets_pillows_memory(monkeypatch):
    load, cores = Image.Image.load, set()

    def watched(image):
        load(image)
        cores.add(image._im and type(image.im).__name__)

    monkeypatch.setattr(Image.Image, "load", watched)
    assert_unchanged(lambda: opened(FILE).convert("RGB"))
    assert cores == {None, "ImagingCore"}


def test_the_result_of_load_is_pillows_own():
    expected = type(opened(FILE).load())
    with foveal.enabled():
        assert type(opened(FILE).load()) is expected
        assert type(opened(FILE).convert("RGB").load()) is expected
        assert [type(pixels) for pixels in map(Image.Image.load, [opened(FILE).copy()])] == [
            expected
        ]


def test_c_extensions_get_pillows_memory():
    core = type(Image.new("L", (1, 1)).im)
    with foveal.enabled():
        first, second = opened(FILE).copy(), opened(FILE).copy()
        assert is_deferred(first)
        assert is_deferred(second)
        assert type(first.im) is core
        assert "Pillow Imaging" in repr(second.getim())
        assert type(second._im) is core


MUTATIONS = [
    lambda im: im.putpixel((1, 1), (1, 2, 3)),
    lambda im: im.paste("red", (0, 0, 9, 9)),
    lambda im: ImageDraw.Draw(im).line((0, 0, 50, 50), "blue"),
    lambda im: im.thumbnail((30, 30)),
    lambda im: im.putalpha(9),
    lambda im: im.info.update(key=1),
    lambda im: im.load().__setitem__((0, 0), (9, 9, 9)),
    lambda im: im.frombytes(bytes(im.width * im.height * 3)),
]


@pytest.mark.parametrize("mutate", MUTATIONS)
@pytest.mark.parametrize("victim", range(3))
def test_a_change_reaches_one_image(mutate, victim):
    def run():
        source = opened(FILE)
        images = [source, child := source.convert("RGB"), child.crop((0, 0, 60, 60))]
        mutate(images[victim])
        return images

    assert_unchanged(run)


def test_a_shallow_copy_and_a_deep_one():
    def run():
        image = opened(FILE).convert("RGB")
        copies = [copy.copy(image), copy.deepcopy(image)]
        image.putpixel((0, 0), (1, 2, 3))
        return [image, *copies]

    assert_unchanged(run)


def test_the_file_may_change_once_it_is_loaded(tmp_path):
    def run():
        (path := tmp_path / "photo.jpg").write_bytes(FILE)
        with Image.open(path) as source:
            image = source.convert("RGB")
        path.write_bytes(b"gone")
        return image

    assert_unchanged(run)


def test_threads_that_race_share_one_core():
    with foveal.enabled(), ThreadPoolExecutor(4) as pool:
        for _ in range(50):
            image, barrier = opened(FILE).copy(), threading.Barrier(4)

            def mark(x, image=image, barrier=barrier):
                barrier.wait()
                image.putpixel((x, 0), (x, 255, 0))

            list(pool.map(mark, range(4)))
            assert [image.getpixel((x, 0)) for x in range(4)] == [(x, 255, 0) for x in range(4)]


def test_a_thread_that_loads_does_the_work_itself():
    with foveal.enabled(), ThreadPoolExecutor(1) as pool:
        image = pool.submit(lambda: opened(FILE).convert("RGB")).result()
        assert not is_deferred(image)
    assert observed(image) == observed(opened(FILE).convert("RGB"))


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="counts files through /proc")
@pytest.mark.parametrize("side", [128, 8])
@pytest.mark.parametrize("count", [500, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_list_holds_no_file_and_no_more_memory_than_its_pixels(tmp_path, side, count):
    (path := tmp_path / "photo.jpg").write_bytes(file_of(size=(128, 128)))

    def load():
        return [Image.open(path).convert("RGB").crop((0, 0, side, side)) for _ in range(count)]

    def held():
        """Pillow's blocks are not traced, and are counted apart."""
        tracemalloc.start()
        images = load()
        traced = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert len(os.listdir("/proc/self/fd")) == files
        return traced + sum(side * side * 4 for image in images if not is_deferred(image))

    gc.collect()  # Files that earlier tests left open must not close in between.
    files = len(os.listdir("/proc/self/fd"))
    expected = held()
    with foveal.enabled():
        assert is_deferred(Image.open(path).convert("RGB").crop((0, 0, 9, 9)))
        assert held() < expected + 2**15


def test_workers_do_not_decode_what_the_parent_has_loaded():
    run_python("""
        import io, os, foveal
        from PIL import Image

        foveal.install()
        Image.new("RGB", (199, 199)).save(file := io.BytesIO(), "JPEG")
        image = Image.open(file).convert("RGB")
        assert hasattr(image._im, "recipe")
        if os.fork() == 0:
            os._exit(hasattr(image._im, "recipe"))
        assert os.wait()[1] == 0
    """)
