"""The NMS family and the RoI operators."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from foveal import _core
from foveal.torch._ops._define import define, spec_of

_NMS = "float iou_threshold, int? max_output=None, float? score_threshold=None"
_LAYOUTS = 'str layout="channels_first", str? output_layout=None'
_POOL = f"int[2] output_size, float spatial_scale=1.0, {_LAYOUTS}"
_ALIGN = (
    "int[2] output_size, float spatial_scale=1.0, int sampling_ratio=-1, bool aligned=False, "
    + _LAYOUTS
)


def call(name: str, arrays: Sequence[Any], options: Sequence[Any]) -> Any:
    """The operator, for the arguments that foveal's function of that name takes."""
    tensors = [torch.as_tensor(array) for array in arrays]
    op = getattr(torch.ops.foveal, name).default
    if torch.compiler.is_compiling():
        return op(*tensors, *options)
    try:
        return op(*tensors, *options)
    except RuntimeError:
        _check(name, *tensors, *options)  # The dispatcher's own errors are not foveal's.
        raise


def _check(name: str, *arguments: Any) -> None:
    """Raise what the real call would, as far as the arguments are known."""
    sizes = [size for value in arguments if isinstance(value, list) for size in value]
    if any(isinstance(size, torch.SymInt) for size in sizes):
        return
    rule = name.removesuffix("_with_argmax")
    specs = [spec_of(value) if torch.is_tensor(value) else value for value in arguments]
    getattr(_core.rules, rule)(*specs, *_no_out(rule))


def _no_out(name: str) -> list[None]:
    return [None] if name in ("roi_align", "roi_pool") else []


def _define(schema: str, fake: Callable[..., Any], **how: Any) -> None:
    """Define the operator that runs the extension's function of its name and arguments."""
    name = schema.partition("(")[0]
    defaults = [a.default_value for a in torch._C.parse_schema(schema).arguments]
    kernel = getattr(_core, name)
    no_out = _no_out(name)

    def run(*given: Any) -> Any:
        return kernel(*given, *defaults[len(given) :], *no_out)

    def checked_fake(*given: Any) -> Any:
        arguments = [*given, *defaults[len(given) :]]
        _check(name, *arguments)
        return fake(*arguments)

    define(schema, run, fake=checked_fake, **how)


def _some_rows(like: torch.Tensor, *row: int, dtype: torch.dtype) -> torch.Tensor:
    return like.new_empty((torch.library.get_ctx().new_dynamic_size(), *row), dtype=dtype)


def _some_indices(boxes: torch.Tensor, *_: Any) -> torch.Tensor:
    return _some_rows(boxes, dtype=torch.int64)


def _bins(input: torch.Tensor, boxes: torch.Tensor, size: Any, *options: Any) -> torch.Tensor:
    *_, layout, output_layout = options
    channels = input.shape[1 if layout == "channels_first" else 3]
    first = (output_layout or layout) == "channels_first"
    return input.new_empty((boxes.shape[0], *((channels, *size) if first else (*size, channels))))


def _bins_and_argmax(*arguments: Any) -> tuple[torch.Tensor, torch.Tensor]:
    values = _bins(*arguments)
    return values, torch.empty_like(values, dtype=torch.int32)


def _remember_align(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    input, boxes, *ctx.options = inputs
    ctx.input_shape = input.shape
    ctx.save_for_backward(boxes)


def _align_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    (boxes,) = ctx.saved_tensors
    result = torch.ops.foveal.roi_align_backward(grad, boxes, ctx.input_shape, *ctx.options)
    return result, None, *[None] * len(ctx.options)


def _remember_align_backward(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    _, boxes, _, *ctx.options = inputs
    ctx.save_for_backward(boxes)


def _align_double_backward(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    """The operator is linear, so the backward pass of its backward pass is the operator."""
    (boxes,) = ctx.saved_tensors
    result = torch.ops.foveal.roi_align(grad, boxes, *ctx.options)
    return result, None, None, *[None] * len(ctx.options)


def _remember_pool_input(ctx: Any, inputs: Sequence[Any], output: torch.Tensor) -> None:
    input, boxes, *ctx.options = inputs
    ctx.save_for_backward(input, boxes)


def _pool_backward_from_input(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
    input, boxes = ctx.saved_tensors
    _, argmax = torch.ops.foveal.roi_pool_with_argmax(input.detach(), boxes, *ctx.options)
    return _pool_gradients(grad, boxes, argmax, input.shape, ctx.options)


def _remember_argmax(ctx: Any, inputs: Sequence[Any], output: Sequence[torch.Tensor]) -> None:
    input, boxes, *ctx.options = inputs
    ctx.input_shape = input.shape
    ctx.save_for_backward(boxes, output[1])


def _pool_backward_from_argmax(ctx: Any, grad: torch.Tensor, _: Any) -> tuple[Any, ...]:
    boxes, argmax = ctx.saved_tensors
    return _pool_gradients(grad, boxes, argmax, ctx.input_shape, ctx.options)


def _pool_gradients(
    grad: Any, boxes: Any, argmax: Any, shape: Any, options: Any
) -> tuple[Any, ...]:
    result = torch.ops.foveal.roi_pool_backward(grad, boxes, argmax, shape, *options)
    return result, None, *[None] * len(options)


_define(f"nms(Tensor boxes, Tensor scores, {_NMS}) -> Tensor", _some_indices)
_define(
    f"batched_nms(Tensor boxes, Tensor scores, Tensor classes, {_NMS}) -> Tensor", _some_indices
)
_define(
    "onnx_nms(Tensor boxes, Tensor scores, int max_output_per_class, float iou_threshold, "
    "float? score_threshold=None, bool center_point_box=False) -> Tensor",
    lambda boxes, *_: _some_rows(boxes, 3, dtype=torch.int64),
)
_define(
    "decode_detections(Tensor predictions, float score_threshold, float iou_threshold, "
    "int? max_output=300, bool multi_label=False, bool class_agnostic=False) -> Tensor[]",
    lambda head, *_: [_some_rows(head, 6, dtype=torch.float32) for _ in range(head.shape[0])],
)
_define(
    f"roi_align(Tensor input, Tensor boxes, {_ALIGN}) -> Tensor",
    _bins,
    setup_context=_remember_align,
    backward=_align_backward,
    autocast="float32_and_back",
)
_define(
    f"roi_align_backward(Tensor grad, Tensor boxes, SymInt[] input_shape, {_ALIGN}) -> Tensor",
    lambda grad, boxes, shape, *_: grad.new_empty(shape),
    setup_context=_remember_align_backward,
    backward=_align_double_backward,
)
_define(
    f"roi_pool(Tensor input, Tensor boxes, {_POOL}) -> Tensor",
    _bins,
    setup_context=_remember_pool_input,
    backward=_pool_backward_from_input,
    autocast="float32_and_back",
)
_define(
    f"roi_pool_with_argmax(Tensor input, Tensor boxes, {_POOL}) -> (Tensor, Tensor)",
    _bins_and_argmax,
    setup_context=_remember_argmax,
    backward=_pool_backward_from_argmax,
    autocast="float32_and_back",
)
_define(
    "roi_pool_backward(Tensor grad, Tensor boxes, Tensor argmax, SymInt[] input_shape, "
    f"{_POOL}) -> Tensor",
    lambda grad, boxes, argmax, shape, *_: grad.new_empty(shape),
)
