"""Pins the public Python names, their signatures, torch.ops.foveal and the command line.

Released programs must keep working: add lines to interface.txt, and change one only by appending
optional parameters or fields.
"""

import dataclasses
import importlib
import inspect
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


def test_the_interface_is_as_released():
    for peer in ("torchvision", "onnx"):
        pytest.importorskip(peer)
    pinned = Path(__file__).with_name("interface.txt").read_text().splitlines()
    assert list(current_interface()) == pinned
