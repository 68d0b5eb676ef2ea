"""Pins the public Python names, their signatures, torch.ops.foveal and the command line.

Released programs must keep working: lines are added to interface.txt, and never changed. Where a
name gains optional parameters or fields at its end, its longer line goes below the released one.
"""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import click
import pytest

from foveal._cli import main


def parameters(function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty, default=p.default.__name__)
        if inspect.isfunction(p.default)
        else p.replace(annotation=p.empty)
        for p in signature.parameters.values()
    ]
    return signature.replace(parameters=bare, return_annotation=signature.empty)


def describe(value):
    if not inspect.isclass(value):
        return str(parameters(value))
    if issubclass(value, BaseException):
        return f" is {', '.join(base.__name__ for base in value.__bases__)}"
    if dataclasses.is_dataclass(value) or issubclass(value, tuple | dict):
        return f" has {', '.join(inspect.get_annotations(value))}"
    properties = [name for name, member in vars(value).items() if isinstance(member, property)]
    # What a subclass inherits is for its base's library to keep.
    return f"{parameters(value)} has {', '.join(properties)}" if properties else " is a class"


def usage(parameter):
    """Such as `--check`, `--format=csv|jsonl`, `-o,--output=VALUE` or `PATHS...`."""
    if isinstance(parameter, click.Argument):
        name = parameter.name.upper() + ("..." if parameter.nargs < 0 else "")
        return name if parameter.required else f"[{name}]"
    flags = ",".join(parameter.opts)
    if parameter.is_flag:
        return flags
    return f"{flags}={'|'.join(getattr(parameter.type, 'choices', ['VALUE']))}"


def current_interface():
    for module in map(importlib.import_module, ["foveal", "foveal.onnx", "foveal.torch"]):
        for name in module.__all__:
            yield f"{module.__name__}.{name}{describe(getattr(module, name))}"
    context = click.Context(main)
    for name in main.list_commands(context):
        yield " ".join(["foveal", name, *map(usage, main.get_command(context, name).params)])
    schemas = map(str, importlib.import_module("torch")._C._jit_get_all_schemas())
    yield from sorted(schema for schema in schemas if schema.startswith("foveal::"))


def extends(line, released):
    """Whether `line` is `released`, or that with optional parameters, fields or flags appended."""
    if call := re.fullmatch(r"([^ (]+\(.*?)(\)(?: -> .*| has .*)?)", released):
        optional = r"(?:, |(?<=\())(?:\*|[^,=]+=(?:\(.*?\)|\[.*?\]|[^,]+))"
        pattern = f"{re.escape(call[1])}(?:{optional})*{re.escape(call[2])}"
        return re.fullmatch(pattern, line) is not None
    return re.fullmatch(re.escape(released) + r"(?:, \w+| -\S+)*", line) is not None


def test_what_counts_as_an_extension():
    assert extends("f(a, *, b=1, c=())", "f(a, *, b=1)")
    assert extends("f(Tensor a, int[] b=[1, 2]) -> Tensor", "f(Tensor a) -> Tensor")
    assert extends("foveal run -m PROGRAM --skip=VALUE", "foveal run -m PROGRAM")
    for changed in ("f(a, b=1, c)", "f(a, b=12)", "f(a, c=2, b=1)", "f(a)"):
        assert not extends(changed, "f(a, b=1)")


def test_the_interface_is_as_released():
    for peer in ("torchvision", "onnx"):
        pytest.importorskip(peer)
    pinned = Path(__file__).with_name("interface.txt").read_text().splitlines()
    current = list(current_interface())
    assert [old for old in pinned if not any(extends(line, old) for line in current)] == []
    assert [line for line in current if line not in pinned] == []
