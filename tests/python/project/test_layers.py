"""Includes point one way, as the table in docs/architecture.md says."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TABLE = re.findall(
    r"^\| `src/(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
LAYERS = [layer for layer, _ in TABLE]


def included(folder, pattern):
    files = (path for path in (ROOT / folder).rglob("*") if path.is_file())
    return {name for path in files for name in re.findall(pattern, path.read_text())}


def test_the_table_has_every_folder():
    assert sorted(LAYERS) == sorted(path.name for path in (ROOT / "src").iterdir())


@pytest.mark.parametrize(("layer", "uses"), TABLE, ids=LAYERS)
def test_a_layer_includes_only_what_it_lists(layer, uses):
    below = set(LAYERS[: LAYERS.index(layer)])
    allowed = below if "all of the above" in uses else below & set(re.findall(r"\w+", uses))
    used = included(f"src/{layer}", r'#include "(\w+)/') & set(LAYERS)
    assert used - {layer} <= allowed
    assert "libjpeg" in uses or not included(f"src/{layer}", r"#include <(jpeglib|jconfig)\.h>")


def test_public_headers_include_no_other_library():
    assert included("include", r'#include (?:"(?!foveal/)(.*)"|<(.*[./].*)>)') == set()


def test_the_bindings_see_only_public_headers():
    assert included("python/bindings", r'#include "(\w+)/') & set(LAYERS) == set()


def test_the_umbrella_header_is_complete():
    headers = {str(path.relative_to(ROOT / "include")) for path in (ROOT / "include").rglob("*.h")}
    umbrella = (ROOT / "include/foveal/foveal.h").read_text()
    assert set(re.findall(r'#include "(.*)"', umbrella)) == headers - {"foveal/foveal.h"}
