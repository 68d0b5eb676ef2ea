"""The docs' examples run, and their links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.process import run_python

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def name(page):
    return page.name


@pytest.fixture
def photo(tmp_path):
    cbook = pytest.importorskip("matplotlib.cbook")
    original = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    return shutil.copy(original, tmp_path / "photo.jpg")


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=name)
def test_examples_run(page, photo):
    run_python("\n".join(examples(page)), cwd=photo.parent)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_demo_turns_a_photo_upright(orientation, photo, tmp_path, capsys):
    image_module = pytest.importorskip("PIL.Image")
    operations = pytest.importorskip("PIL.ImageOps")
    exif = image_module.Exif()
    exif[0x0112] = orientation
    image_module.open(photo).resize((512, 300)).save(photo, exif=exif)
    runpy.run_path(ROOT / "examples/demo.py")["run"](photo, tmp_path / "demo.png")

    upright = np.asarray(operations.exif_transpose(image_module.open(photo)))
    right_panel = np.asarray(image_module.open(tmp_path / "demo.png"))[:, -upright.shape[1] :]
    assert (right_panel == upright).mean() > 0.9  # The rest is under the boxes.
    stages = ["probe_jpeg", "decode_jpeg", "strided_slice", "contiguous", "grid_sample", "nms"]
    assert re.findall(r"^(\w+) .* ms$", capsys.readouterr().out, re.MULTILINE) == stages
