"""Self-checks find another build of Pillow, and verification finds a wrong pixel."""

import json
import subprocess
import sys
import textwrap

import pytest
from PIL import Image

import foveal
from foveal import _core
from support.pillow import JPEG_ROW, assert_unchanged, file_of, noise, opened, reasons, served
from support.process import run_python

FILE = file_of(size=(160, 120))


def plant(monkeypatch, is_affected=lambda recipe: True):
    """One level in one pixel."""
    render_image, render_bytes = _core.render_image, _core.render_bytes

    def wrong_image(recipe, core):
        render_image(recipe, core)
        if is_affected(recipe):
            pixel = core.getpixel((1, 1))
            core.putpixel((1, 1), pixel ^ 1 if core.bands == 1 else (*pixel[:2], pixel[2] ^ 1))
        return core

    def wrong_bytes(recipe):
        pixels = bytearray(render_bytes(recipe))
        pixels[-1] ^= is_affected(recipe)
        return bytes(pixels)

    monkeypatch.setattr(_core, "render_image", wrong_image)
    monkeypatch.setattr(_core, "render_bytes", wrong_bytes)


@pytest.mark.parametrize(
    ("row", "is_affected"),
    [
        (JPEG_ROW, lambda recipe: type(recipe.source) is bytes),
        ("PIL.Image.resize", lambda recipe: recipe.resize is not None),
    ],
    ids=["as IJG's libjpeg", "as Pillow-SIMD"],
)
def test_a_pillow_with_other_arithmetic_is_left_alone(monkeypatch, row, is_affected):
    plant(monkeypatch, is_affected)
    assert_unchanged(lambda: opened(FILE).convert("RGB").resize((40, 40)))
    assert served(row) == 0
    assert reasons(row) == ["failed its self-check: foveal differs from the original by up to 1"]


def test_a_pillow_from_before_release_11_is_left_alone():
    run_python("""
        import foveal
        from PIL import Image

        del Image.Image.im  # It was a plain attribute.
        foveal.install()
        (reason,) = foveal.stats()["PIL"]["reasons"]
        assert "needs Pillow 11" in reason
        assert not hasattr(Image.Image.tobytes, "__wrapped__")
    """)


def test_a_replaced_method_is_left_alone(monkeypatch):
    monkeypatch.setattr(Image.Image, "resize", lambda image, size: "the program's")
    assert assert_unchanged(lambda: opened(FILE).resize((9, 9))) == "the program's"
    assert served("PIL.Image.resize") == 0


def test_a_wrapper_around_open_is_served_through(monkeypatch):
    original = Image.open
    monkeypatch.setattr(Image, "open", lambda *arguments: original(*arguments))
    assert_unchanged(lambda: opened(FILE).convert("RGB"))
    assert served(JPEG_ROW) == 1


@pytest.mark.parametrize(
    ("row", "call", "is_affected"),
    [
        (JPEG_ROW, lambda: opened(FILE).load(), lambda recipe: True),
        (
            "PIL.Image.convert",
            lambda: opened(file_of("L")).convert("RGB"),
            lambda recipe: recipe.mode == "RGB",
        ),
        ("PIL.Image.crop", lambda: opened(FILE).crop((3, 3, 9, 9)), lambda recipe: recipe.x.start),
        ("PIL.Image.transpose", lambda: opened(FILE).transpose(0), lambda r: r.x.is_flipped),
        ("PIL.Image.resize", lambda: opened(FILE).resize((9, 9)), lambda recipe: recipe.resize),
        ("PIL.Image.resize", lambda: noise("L").resize((9, 9)), lambda recipe: True),
        ("PIL.Image.tobytes", lambda: Image.new("RGB", (9, 9)).tobytes(), lambda recipe: True),
    ],
)
def test_verification_finds_one_wrong_level(monkeypatch, row, call, is_affected):
    with foveal.enabled(verify=True, thresholds=False):
        call()
        assert (foveal.stats()[row]["verified"], foveal.stats()[row]["mismatches"]) == (1, 0)
        plant(monkeypatch, is_affected)
        with pytest.warns(foveal.MismatchWarning) as caught:
            call()
    assert any(row in str(warning.message) for warning in caught)
    assert foveal.stats()[row]["max_difference"] == 1


def test_a_program_without_torch_or_numpy_is_verified_in_every_kind_of_worker(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(FILE)
    (tmp_path / "program.py").write_text(
        textwrap.dedent("""
            import multiprocessing, sys
            from PIL import Image

            def thumbnail(side):
                pixels = Image.open("photo.jpg").convert("RGB").resize((side, side)).tobytes()
                assert not {"torch", "numpy"} & set(sys.modules)
                return pixels

            if __name__ == "__main__":
                for method in ("fork", "spawn", "forkserver"):
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        pool.map(thumbnail, [70, 80])
        """)
    )
    command = ["-m", "foveal", "run", "--verify", "--report", "report.json", "program.py"]
    subprocess.run([sys.executable, *command], cwd=tmp_path, check=True, timeout=120)
    rows = json.loads((tmp_path / "report.json").read_text())["rows"]
    for row in (JPEG_ROW, "PIL.Image.convert", "PIL.Image.resize", "PIL.Image.tobytes"):
        assert (rows[row]["served"], rows[row]["verified"], rows[row]["mismatches"]) == (6, 6, 0)
