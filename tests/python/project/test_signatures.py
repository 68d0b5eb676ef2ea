"""Holds together every statement of a function's parameters.

The extension takes its names from the operator's descriptor. The stub, the public wrapper, what the
wrapper passes on, and the schema in torch.ops.foveal must all agree with it.
"""

import ast
import inspect
import re
import sys
from pathlib import Path

import pytest

import foveal
from foveal import _core

PACKAGE = Path(foveal.__file__).parent
BINDINGS = Path(__file__).parents[3] / "python/bindings"
STUB = ast.parse((PACKAGE / "_core.pyi").read_text()).body
NATIVE = {name: value for name, value in vars(_core).items() if hasattr(value, "__nb_signature__")}
WRAPPED = sorted(NATIVE.keys() & set(foveal.__all__))
OPERATORS = {op["name"]: op for op in _core.operators()}
# The parameters of the extension that torch's operators fill in themselves.
NOT_IN_SCHEMAS = {"out", "deterministic"}


def names_in(definition):
    return [argument.arg for argument in definition.args.args]


def parameters(native):
    ((signature, *_),) = native.__nb_signature__
    return names_in(ast.parse(signature + ": ...").body[0])


class Passed(Exception):
    """Stops a wrapper at the call that it makes."""


def record(*arguments, **keywords):
    raise Passed(arguments, keywords)


class Marker(str):
    """Stands for the argument of its name."""


def passed_on(function):
    markers = {name: Marker(name) for name in inspect.signature(function).parameters}
    if "out" in markers:
        markers["out"] = None
    with pytest.raises(Passed) as passed:
        function(**markers)
    return passed.value.args


@pytest.fixture(scope="module")
def schemas():
    torch = pytest.importorskip("torch")
    import foveal.torch  # noqa: F401

    found = (s for s in torch._C._jit_get_all_schemas() if s.name.startswith("foveal::"))
    return {schema.name.removeprefix("foveal::"): schema.arguments for schema in found}


def test_the_stub_declares_exactly_what_the_extension_has():
    functions = {node.name: names_in(node) for node in STUB if isinstance(node, ast.FunctionDef)}
    assert functions == {name: parameters(native) for name, native in NATIVE.items()}
    others = {node.name for node in STUB if isinstance(node, ast.ClassDef)}
    others |= {node.target.id for node in STUB if isinstance(node, ast.AnnAssign)}
    exported = {name for name in vars(_core) if name[0] != "_"}
    assert {name for name in others if name[0] != "_"} == exported - NATIVE.keys()


@pytest.mark.parametrize("name", OPERATORS)
def test_the_extension_takes_a_descriptors_inputs_and_attributes(name):
    described = OPERATORS[name]["inputs"] + OPERATORS[name]["attributes"]
    assert parameters(NATIVE[name])[: len(described)] == described
    if OPERATORS[name]["has_rule"]:
        assert parameters(getattr(_core.shape_functions, name)) == parameters(NATIVE[name])


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapper_passes_each_argument_to_the_parameter_of_its_name(name, monkeypatch):
    expected = parameters(NATIVE[name])
    assert sorted(inspect.signature(getattr(foveal, name)).parameters) == sorted(expected)
    monkeypatch.setattr(_core, name, record)
    arguments, keywords = passed_on(getattr(foveal, name))
    given = dict(zip(expected, arguments, strict=False), **keywords)
    assert given == {key: None if key == "out" else key for key in expected}


def test_a_schema_has_the_extensions_parameters(schemas):
    for name in schemas.keys() & NATIVE.keys():
        expected = [key for key in parameters(NATIVE[name]) if key not in NOT_IN_SCHEMAS]
        assert [parameter.name for parameter in schemas[name]] == expected, name


def test_a_schema_has_the_wrappers_defaults(schemas):
    for name in schemas.keys() & set(foveal.__all__):
        public = inspect.signature(getattr(foveal, name)).parameters
        expected = {
            k: p.default for k, p in public.items() if k != "out" and p.default is not p.empty
        }
        defaults = {p.name: p.default_value for p in schemas[name] if p.has_default_value()}
        for p in schemas[name]:
            if p.N and isinstance(expected.get(p.name), int):  # torch repeats it for an int[N].
                expected[p.name] = [expected[p.name]] * p.N
        assert defaults == expected, name


def test_a_wrapper_passes_each_argument_to_the_schemas_parameter(schemas, monkeypatch):
    for name in schemas.keys() & set(WRAPPED):
        module = sys.modules[getattr(foveal, name).__module__]
        monkeypatch.setattr(module, "needs_torch", lambda *arrays: True)
        monkeypatch.setattr(module, "through_torch", record)
        (op, *arguments), _ = passed_on(getattr(foveal, name))
        assert arguments == [parameter.name for parameter in schemas[op]], name


def test_the_extension_imports_none_of_the_package():
    sources = "".join(path.read_text() for path in BINDINGS.rglob("*.cc"))
    assert not re.findall(r'import_\(\s*"foveal', sources)
    linked = re.findall(r"^    (\w+)=", (PACKAGE / "_link.py").read_text(), re.MULTILINE)
    assert set(re.findall(r'from_package\("(\w+)"\)', sources)) <= set(linked)
