"""Includes point one way, as the table in docs/architecture.md says."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
TABLE = re.findall(
    r"^\| `src/(\w+)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
LAYERS = [layer for layer, _ in TABLE]
# The formatter starts whatever is at namespace scope in the first column.
TYPE_DEFINITION = r"(?:struct|class|union|enum(?: class)?) (?:alignas\(\w+\) )?(\w+) .*[{,:]"


def included(folder, pattern):
    files = (path for path in [ROOT / folder, *(ROOT / folder).rglob("*")] if path.is_file())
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


@pytest.mark.parametrize("folder", sorted(ROOT.glob("src/ops/*/")), ids=lambda path: path.name)
def test_an_operator_includes_no_other_operators_folder(folder):
    assert included(folder, r'#include "ops/(\w+)/') <= {folder.name}


def defined_types(path):
    """The qualified names of the types that a file defines and another file could see."""
    namespaces, is_header = [], path.suffix == ".h"
    for line in path.read_text().splitlines():
        if match := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
            namespaces.append(match[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (match := re.match(TYPE_DEFINITION, line)) and (is_header or all(namespaces)):
            yield "::".join([*namespaces, match[1]])


def test_no_two_types_have_one_qualified_name():
    """The linker would silently give both the inline functions and templates of one."""
    places = defaultdict(set)
    for folder in ("include", "src", "python/bindings"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".h", ".cc", ".cu"):
                for name in defined_types(path):
                    places[name].add(str(path.relative_to(ROOT)))
    assert places["foveal::Region"] == {"include/foveal/image.h"}
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_public_headers_include_no_other_library():
    assert included("include", r'#include (?:"(?!foveal/)(.*)"|<(.*[./].*)>)') == set()


def test_the_bindings_see_only_public_headers():
    """But for the hooks on another library, whose arithmetic is no public interface."""
    private = {
        "pillow": {"core", "image", "codec", "resample"},
        "torch": {"core", "image", "like_torch"},
    }
    # And for the order of CUDA streams between libraries, which a C++ caller arranges itself.
    private |= {name: {"runtime"} for name in ("call.cc", "dlpack_arrays.cc", "dlpack_result.cc")}
    for path in (ROOT / "python/bindings").iterdir():
        used = included(path, r'#include "(\w+)/') & set(LAYERS)
        used -= {name for name in used if (ROOT / "python/bindings" / name).is_dir()}
        assert used <= private.get(path.name, set()), path


def test_the_umbrella_header_is_complete():
    headers = {str(path.relative_to(ROOT / "include")) for path in (ROOT / "include").rglob("*.h")}
    umbrella = (ROOT / "include/foveal/foveal.h").read_text()
    assert set(re.findall(r'#include "(.*)"', umbrella)) == headers - {"foveal/foveal.h"}
