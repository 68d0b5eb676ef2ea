"""Teaches `torch.onnx.export` to write `torch.ops.foveal.*` as standard ONNX operators."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from foveal._torch_private import ONNX_REGISTRATION, parameters_of


def extend_exporter() -> None:
    """Each traced operator calls this, since importing the exporter to be ready takes seconds."""
    if ONNX_REGISTRATION in sys.modules:
        _extend()


@functools.cache
def _extend() -> None:
    # An export fills its registry before it traces the model, so the look-up is what is extended.
    registration = sys.modules[ONNX_REGISTRATION]
    registry: Any = getattr(registration, "ONNXRegistry", None)
    if not hasattr(registry, "get_decomps"):
        return  # The exporter then refuses our operators by name.
    look_up = registry.get_decomps

    def get_decomps(self: Any, target: Any) -> Any:
        found = look_up(self, target)
        if found or getattr(target, "namespace", None) != "foveal":
            return found
        translation = _translation(target, self.opset_version)
        return [
            registration.OnnxDecompMeta(translation, target, None, skip_signature_inference=True)
        ]

    registry.get_decomps = functools.wraps(look_up)(get_decomps)


def _translation(operator: Any, opset: int) -> Callable[..., Any]:
    from foveal.torch._onnx import detection, layout, resize, sampling
    from foveal.torch._onnx.graph import Graph

    name = operator.name().removeprefix("foveal::")
    families = detection, layout, resize, sampling
    function = next((getattr(f, name) for f in families if name in f.__all__), None)
    defaults = {parameter.name: parameter.default_value for parameter in parameters_of(operator)}

    def translate(*arguments: Any, **keywords: Any) -> Any:
        graph = Graph(name, opset)
        if function is None:
            graph.refuse("this operator")
        return function(
            graph, **(defaults | dict(zip(defaults, arguments, strict=False)) | keywords)
        )

    return translate
