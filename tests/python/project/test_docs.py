"""The docs' examples run, and their links lead somewhere."""

import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import foveal
from support.process import run_python

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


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
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.fixture
def demo(tmp_path):
    pytest.importorskip("PIL")
    main = runpy.run_path(ROOT / "examples/demo.py")["main"]
    options = ["--samples", "6", "--output", str(tmp_path / "demo.png")]
    return lambda *photos: CliRunner().invoke(main, [*options, *map(str, photos)])


def test_the_demo_gets_equal_pixels_from_served_calls(demo, tmp_path):
    pytest.importorskip("skimage")
    result = demo()
    assert result.exit_code == 0, result.output
    plain, ours = re.findall(r" s +([0-9a-f]{32})$", result.output, re.MULTILINE)
    assert plain == ours
    assert re.search(r"PIL.Image.resize +6 ", result.output)
    top, bottom = np.split(foveal.decode_image(tmp_path / "demo.png"), 2)
    assert top[-400:].any()
    assert np.array_equal(top[-400:], bottom[-400:])


def test_the_demo_names_and_skips_what_is_no_photo(demo, photo):
    photo.with_name("notes.jpg").write_text("No picture.")
    photo.with_name("cut.jpg").write_bytes(photo.read_bytes()[:5000])
    photo.with_name("album.png").mkdir()
    result = demo(photo.parent)
    assert result.exit_code == 0, result.output
    assert re.findall(r"Skipping \S*/(\S+):", result.output) == ["cut.jpg", "notes.jpg"]

    result = demo(photo.with_name("notes.jpg"), photo.with_name("album.png"))
    assert result.exit_code == 2
    assert "no picture" in result.output
