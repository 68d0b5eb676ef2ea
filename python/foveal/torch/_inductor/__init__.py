"""Keeps Inductor from generating its own code for the calls on which our kernels are faster."""

import functools
import inspect
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import GraphModule, Node

from foveal._takeover import AS_FAST, SMALL, Function, FunctionHook, Reason, is_from, settings
from foveal._takeover.hook import describe
from foveal._torch_private import (
    INDUCTOR_BACKEND,
    example_size,
    example_value,
    is_saving_compiled_code,
    is_transformed,
)
from foveal.torch._hook import DTYPE, FULL_FLOATS, suggests_channels_last

# An operator of `operators.py`, and its arguments.
_Call = tuple[str, tuple[Any, ...]]

_MIN_ELEMENTS = 32768
# The most inputs for each output.
_MAX_SHRINKAGE = 4
_VECTOR_CHANNELS = 4

_SAMPLING_MODES = {"bilinear": 0, "nearest": 1, "bicubic": 2}
_PADDINGS = {"zeros": 0, "border": 1, "reflection": 2}
# Inductor does better on nearest, which it fuses, and calls the antialiased operators by itself.
_UPSAMPLINGS = {
    "bilinear": "upsample_bilinear2d",
    "bicubic": "upsample_bicubic2d",
    "trilinear": "upsample_trilinear3d",
}
# Parts of the names with which a graph enters a `torch.func` transform or forward mode.
_TRANSFORMS = ("_increment_nesting", "_dual")


class Inductor(FunctionHook):
    """Rewrites the graph on its way from Dynamo, before any cache has made a key of it.

    So a process without foveal never finds the result. Export and AOTInductor do not come this way.
    """

    name = "torch.compile"
    module = "torch"
    function = f"{INDUCTOR_BACKEND}.__call__"

    def replacement(self) -> Function:
        def compile_graph(backend: Any, graph: GraphModule, *rest: Any, **keywords: Any) -> Any:
            if type(backend).__name__ == INDUCTOR_BACKEND:
                try:
                    self._rewrite(graph)
                except Exception as error:  # Such as in a release that lacks a private name.
                    self.count.decline(describe(error))
            return self.original(backend, graph, *rest, **keywords)

        return compile_graph

    def _rewrite(self, whole: GraphModule) -> None:
        graphs = [part for part in whole.modules() if isinstance(part, GraphModule)]
        nodes = [node for part in graphs for node in part.graph.nodes if node.op == "call_function"]
        calls = [node for node in nodes if _plan_for(node.target)]
        obstacle = calls and _obstacle(nodes)
        for node in calls:
            call = obstacle or _replacement_for(node)
            if isinstance(call, str):
                self.count.decline(call)
                continue
            from foveal.torch._inductor import operators

            node.target, node.args, node.kwargs = getattr(operators, call[0]), call[1], {}
            node.graph.owning_module.recompile()
            self.count.serve(0)


def _obstacle(nodes: list[Node]) -> Reason | None:
    if is_saving_compiled_code():
        return "code that is compiled ahead of time"
    names = set(map(_name_of, nodes))
    if is_transformed() or any(part in name for name in names for part in _TRANSFORMS):
        return "a torch.func transform"
    return None


def _replacement_for(node: Node) -> _Call | Reason:
    bound = _signature(node.target).bind(*node.args, **node.kwargs)
    bound.apply_defaults()
    tensors = [bound.arguments[name] for name in ("input", "grid") if name in bound.arguments]
    values: list[Any] = [example_value(part) for part in (node, *tensors)]
    result, *inputs = values
    if any(value is None or not value.is_cpu for value in values):
        return "not a plain tensor on the CPU"
    if result.dtype not in FULL_FLOATS or any(part.dtype is not result.dtype for part in inputs):
        return DTYPE
    if example_size(result.numel()) < (_MIN_ELEMENTS if settings.thresholds else 1):
        return SMALL
    if all(_name_of(user) == "getitem" for user in node.users):
        return AS_FAST  # Inductor computes only the part that is used.
    call: _Call | Reason = _plan_for(node.target)(inputs[0], node, **bound.arguments)
    return call


def _plan_for(target: Any) -> Any:
    """None for other functions, and for one that the program has put in the place of torch's."""
    if not (is_from(target, "torch") and target.__globals__ is vars(F)):
        return None
    return {"grid_sample": _sample, "interpolate": _upsample}.get(target.__name__)


def _sample(
    value: Tensor,
    node: Node,
    input: Node,
    grid: Node,
    mode: str,
    padding_mode: str,
    align_corners: Any,
) -> _Call | Reason:
    # Inductor calls the 3-D operator by itself.
    if value.dim() != 4 or mode == "nearest" or "aten::grid_sampler_2d" in settings.skip:
        return AS_FAST
    options = _SAMPLING_MODES[mode], _PADDINGS[padding_mode], align_corners or False
    return "grid_sample", (input, grid, *options)


def _upsample(
    value: Tensor,
    node: Node,
    input: Node,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: Any,
    recompute_scale_factor: Any,
    antialias: Any,
) -> _Call | Reason:
    if mode not in _UPSAMPLINGS or antialias or f"aten::{_UPSAMPLINGS[mode]}" in settings.skip:
        return AS_FAST
    axes = value.dim() - 2
    size = _for_each_axis(size, axes, (int, torch.SymInt))
    scales = _for_each_axis(scale_factor, axes, (int, float))
    if recompute_scale_factor or (size is None and scales is None):
        return "a size that is computed"
    is_last = suggests_channels_last(
        *([*map(example_size, n)] for n in (value.shape, value.stride()))
    )
    if settings.thresholds and _is_left_to_inductor(node, value, mode, is_last):
        return AS_FAST
    return "upsample", (input, _UPSAMPLINGS[mode], size, align_corners or False, scales, is_last)


def _is_left_to_inductor(node: Node, value: Tensor, mode: str, is_last: bool) -> bool:
    """It computes only the inputs that are used, and on channels last it fills its vectors."""
    result: Any = example_value(node)
    shrinkage = example_size(value.numel()) / example_size(result.numel())
    if mode != "bilinear" or result.requires_grad:  # It scatters a gradient one element at a time.
        return shrinkage > _MAX_SHRINKAGE
    is_wide = example_size(value.shape[1]) >= _VECTOR_CHANNELS
    return shrinkage > 1 or (is_wide and (is_last or _feeds_a_convolution(node)))


def _feeds_a_convolution(node: Node) -> bool:
    """For which Inductor moves the channels last."""
    reached = {node}
    for later in node.graph.nodes:
        if not reached.isdisjoint(later.all_input_nodes):
            reached.add(later)
    return any(_name_of(later).startswith("conv") for later in reached)


def _name_of(node: Node) -> str:
    return getattr(node.target, "__name__", "")


def _for_each_axis(given: Any, axes: int, kinds: tuple[type, ...]) -> Any:
    """An argument for a list of those kinds of number, or None."""
    value = torch.fx.node.map_arg(given, lambda node: node.meta.get("example_value"))
    if isinstance(value, kinds):
        return [given] * axes
    is_list = isinstance(value, list | tuple) and all(isinstance(part, kinds) for part in value)
    return given if is_list else None


_signature = functools.cache(inspect.signature)
