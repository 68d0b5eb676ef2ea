"""`foveal._takeover`, on a library of the test's own."""

import ast
import importlib
import inspect
import pickle
import sys
from pathlib import Path

import pytest

import foveal
from foveal import _install, _takeover
from foveal._takeover import Comparison, FunctionHook, example
from foveal._takeover.installation import Library
from support.process import run_python

LIBRARY = """
def double(x, *, by=2):
    return x * by

def quadruple(x):
    return double(double(x))

TABLE = {"double": double}
"""


class Double(FunctionHook):
    name, module, function = "shapes.double", "shapes", "double"
    error = 0

    def serve(self, x, *, by=2):
        return x + x + self.error if by == 2 and x >= 0 else "not by two"

    def examples(self):
        yield example(3)

    def compare(self, ours, theirs, arguments):
        return Comparison(abs(ours - theirs), None if ours == theirs else "is off")


class Quadruple(Double):
    name, function = "shapes.quadruple", "quadruple"

    def serve(self, x):
        return 4 * x


class Missing(Double):
    name, function = "shapes.missing", "_private"


HOOKS = (Missing, Double, Quadruple)


@pytest.fixture(autouse=True)
def _library(tmp_path, monkeypatch):
    (tmp_path / "shapes.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "hooks_on_shapes", sys.modules[__name__])
    monkeypatch.setattr(_install, "LIBRARIES", [Library("shapes", "hooks_on_shapes", ("base",))])
    foveal.reset_stats()
    yield
    foveal.uninstall()
    sys.modules.pop("shapes", None)


@pytest.fixture
def shapes():
    return importlib.import_module("shapes")


def row(name="shapes.double"):
    return foveal.stats()[name]


def test_a_library_is_hooked_when_it_is_imported():
    finders = list(sys.meta_path)
    with foveal.enabled():
        assert "shapes" not in sys.modules
        assert importlib.import_module("shapes").double(4) == 8
    assert row()["calls"] == 1
    assert sys.meta_path == finders


def test_a_function_stays_itself(shapes):
    double, before = shapes.double, (shapes.double.__code__, inspect.getsource(shapes.double))
    with foveal.enabled():
        assert (double(1), shapes.TABLE["double"](2), double(3, by=3)) == (2, 4, 9)
        assert pickle.loads(pickle.dumps(double)) is double
        assert str(inspect.signature(double)) == "(x, *, by=2)"
        assert inspect.getsource(double) == before[1]
    assert (double(5), double.__code__, vars(double)) == (10, before[0], {})
    assert (row()["calls"], row()["reasons"]) == (2, {"not by two": 1})


def test_a_wrong_call_raises_the_originals_error(shapes):
    with pytest.raises(TypeError) as theirs:
        shapes.double(1, 2)
    with foveal.enabled(), pytest.raises(TypeError) as ours:
        shapes.double(1, 2)
    assert (str(ours.value), ours.value.__context__) == (str(theirs.value), None)


def test_a_failed_self_check_declines_for_good(shapes, monkeypatch):
    with foveal.enabled():
        monkeypatch.setattr(Double, "error", 1)
        assert shapes.double(4) == 8
        monkeypatch.setattr(Double, "error", 0)
        assert shapes.double(4) == 8
    assert row()["reasons"] == {"failed its self-check: foveal is off": 2}


def test_a_self_check_that_serves_nothing_fails(shapes, monkeypatch):
    monkeypatch.setattr(Double, "examples", lambda self: [example(-1)])
    with foveal.enabled():
        assert shapes.double(4) == 8
    assert list(row()["reasons"]) == ["failed its self-check: no example was served"]


def test_verification_runs_originals_only_and_finds_a_later_fault(shapes, monkeypatch):
    with foveal.enabled(verify=True):
        assert shapes.quadruple(1) == 4
        assert (row("shapes.quadruple")["verified"], row()["calls"]) == (1, 0)
        shapes.double(1)
        monkeypatch.setattr(Double, "error", 3)
        with pytest.warns(foveal.MismatchWarning, match="shapes.double: is off"):
            assert shapes.double(1) == 5
    assert (row()["verified"], row()["mismatches"], row()["max_difference"]) == (2, 1, 3)


def test_a_missing_name_disables_one_hook(shapes):
    with foveal.enabled():
        shapes.double(1)
    assert row()["calls"] == 1
    assert "not hooked: AttributeError" in next(iter(row("shapes.missing")["reasons"]))


def test_the_programs_own_function_is_left_alone(shapes):
    shapes.double = lambda x: -1
    shapes.double.__module__ = "shapes"
    with foveal.enabled():
        assert shapes.double(1) == -1
    assert row()["reasons"] == {"not hooked: double has been replaced": 1}


@pytest.mark.parametrize(
    ("skip", "served"),
    [((), 2), (["shapes.double"], 1), ("shapes.double", 1), (["shapes"], 0), (["base"], 0)],
)
@pytest.mark.parametrize("by_variable", [False, True])
def test_skip(shapes, monkeypatch, skip, served, by_variable):
    if by_variable:
        monkeypatch.setenv("FOVEAL_SKIP", skip if isinstance(skip, str) else ",".join(skip))
    with foveal.enabled(skip=() if by_variable else skip):
        shapes.double(1), shapes.quadruple(1)
    assert sum(row["calls"] for row in foveal.stats().values()) == served


def test_a_block_may_skip_more(shapes):
    foveal.install()
    with foveal.enabled(skip=["shapes"]):
        shapes.double(1)
    shapes.double(1)
    assert row()["calls"] == 1


@pytest.mark.parametrize("skip", [3, [None], b"PIL"])
def test_skip_takes_names(skip):
    with pytest.raises(foveal.UnsupportedType, match="skip must be names"):
        foveal.install(skip=skip)


def test_installing_imports_no_library():
    run_python("""
        import sys, foveal
        foveal.install()
        assert not {"torch", "PIL"} & set(sys.modules)
    """)


def test_the_mechanism_knows_no_library():
    for path in Path(_takeover.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", ""), *(alias.name for alias in node.names)]
                words = {word.strip("_") for name in names for word in name.split(".")}
                assert not {word for word in words if word.startswith(("torch", "PIL", "pillow"))}
