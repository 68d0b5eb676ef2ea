"""Shape inference: the shape function that checks a real call, asked about ranges."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from foveal import _augmentation, _core
from foveal._augmentation import ADJUSTMENTS
from foveal._errors import InvalidArgument
from foveal._numpy import np
from foveal._roi_boxes import joined_spec
from foveal._spec import Spec


def infer(op: str | Callable[..., Any], *inputs: Any, **attributes: Any) -> Spec:
    """Return the dtype and the range of shapes that an operator's result can have.

    `op` is one of foveal's functions or its name. The other arguments are that function's, with a
    `Spec` in place of any array. Every real result lies inside the answer. It raises if no
    concrete input could be valid.
    """
    name = _operator_name(op)
    try:
        call = _signature(name).bind(*inputs, **attributes)
    except TypeError as error:
        raise InvalidArgument(f"{name}: {error}") from None
    call.apply_defaults()
    arguments = call.arguments
    if name in ("roi_align", "roi_pool"):
        arguments["boxes"] = joined_spec(name, arguments["boxes"])
    if getattr(sys.modules["foveal"], name).__module__ == _augmentation.__name__:
        specs = {k: v for k, v in arguments.items() if k != "input" and isinstance(v, Spec)}
        arguments |= {key: _stand_in(key, spec) for key, spec in specs.items()}
    if name in ADJUSTMENTS:
        parameter = arguments.pop(*ADJUSTMENTS[name]) if ADJUSTMENTS[name] else None
        name, arguments = "adjust", {"adjustment": name, "parameter": parameter, **arguments}
    result: Spec = getattr(_core.shape_functions, name)(**arguments)
    if result.dtype.startswith("|V"):
        # The core knows only the size of such a dtype, and only a copy keeps one.
        return Spec(result.shape, getattr(call.args[0], "dtype", result.dtype))
    return result


def _stand_in(name: str, spec: Spec) -> Any:
    """Valid values for a parameter that an augmentation reads as numbers, not as an array."""
    shape = [size if isinstance(size, int) else 1 for size in spec.shape or ()]
    if name == "coefficients" and not (spec.shape and isinstance(spec.shape[-1], int)):
        shape[-1:] = [6]
    return np.full(shape, 1 if name == "std" else 0)


def _operator_name(op: object) -> str:
    package = sys.modules["foveal"]
    name = op if isinstance(op, str) else getattr(op, "__name__", "")
    if name in _inferable_names() and (isinstance(op, str) or op is getattr(package, name)):
        return name
    raise InvalidArgument(
        f"infer: op must be an operator with a shape function ({', '.join(_inferable_names())}), "
        f"got {name or op!r}"
    )


@functools.cache
def _inferable_names() -> list[str]:
    package = sys.modules["foveal"]
    names = sorted([*dir(_core.shape_functions), *ADJUSTMENTS])
    return [n for n in names if not n.startswith("_") and hasattr(package, n)]


@functools.cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(getattr(sys.modules["foveal"], name))
