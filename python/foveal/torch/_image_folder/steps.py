"""Adds torchvision's transforms to a recipe.

Each function returns whether it took the step. It draws the step's random numbers with the step's
own code, and none if it does not take it.
"""

from collections.abc import Callable
from typing import Any

import torch
from torchvision import transforms as v1
from torchvision.transforms import v2

from foveal._resize import ResizeMode
from foveal.torch._image_folder.recipe import Recipe, TensorForm

_FLOAT32 = torch.finfo(torch.float32)
# By InterpolationMode's values, and by Pillow's constants.
_INTERPOLATIONS: dict[object, ResizeMode] = {
    "nearest": "nearest",
    "nearest-exact": "nearest",
    "bilinear": "bilinear",
    "bicubic": "bicubic",
    "lanczos": "lanczos",
    0: "nearest",
    1: "lanczos",
    2: "bilinear",
    3: "bicubic",
}


def fuse(step: Any, recipe: Recipe) -> bool:
    """A subclass may do anything, so only the exact classes are known."""
    add = (_IMAGE_STEPS if recipe.tensor is None else _TENSOR_STEPS).get(type(step))
    return add is not None and not has_hooks(step) and add(step, recipe)


def may_start(step: Any) -> bool:
    return type(step) in _IMAGE_STEPS


def makes_tensor(step: Any) -> bool:
    return _IMAGE_STEPS.get(type(step)) in (_to_float_tensor, _to_uint8_tensor)


def has_hooks(step: Any) -> bool:
    members = vars(step)
    return bool(
        members.get("_forward_hooks") or members.get("_forward_pre_hooks") or "forward" in members
    )


def _is_v2(step: Any) -> bool:
    return isinstance(step, v2.Transform)


def _stand_in(recipe: Recipe) -> torch.Tensor:
    """All that the steps ask of an image, to draw their parameters, is its size."""
    return torch.empty((0, *recipe.size))


def _sides(size: Any) -> tuple[int, ...]:
    """Empty unless they are positive integers."""
    sides = tuple(size) if isinstance(size, list | tuple) else (size,)
    return sides if all(type(side) is int and side > 0 for side in sides) else ()


def _interpolation(step: Any) -> ResizeMode | None:
    if step.antialias is False:  # torchvision warns that Pillow cannot do without.
        return None
    return _INTERPOLATIONS.get(getattr(step.interpolation, "value", step.interpolation))


def _fits(size: tuple[int, ...], recipe: Recipe) -> bool:
    return len(size) == 2 and size[0] <= recipe.size[0] and size[1] <= recipe.size[1]


def _resize(step: Any, recipe: Recipe) -> bool:
    size, interpolation = _sides(step.size), _interpolation(step)
    if not size or interpolation is None or step.max_size is not None:
        return False
    if len(size) == 2:
        recipe.resize((size[0], size[1]), interpolation)
        return True
    height, width = recipe.size
    longer = int(size[0] * max(height, width) / min(height, width))
    recipe.resize(
        (longer, size[0]) if width <= height else (size[0], longer), interpolation, size[0]
    )
    return True


def _centre_crop(step: Any, recipe: Recipe) -> bool:
    size = _sides(step.size)
    if not _fits(size, recipe):
        return False
    recipe.centre_crop(*size)
    return True


def _draw_region(step: Any, recipe: Recipe, *v1_arguments: Any) -> tuple[int, int, int, int]:
    if not _is_v2(step):
        top, left, height, width = step.get_params(_stand_in(recipe), *v1_arguments)
        return top, left, height, width
    drawn = step.make_params([_stand_in(recipe)])
    return drawn["top"], drawn["left"], drawn["height"], drawn["width"]


def _random_crop(step: Any, recipe: Recipe) -> bool:
    if step.padding is not None or not _fits(_sides(step.size), recipe):
        return False
    recipe.crop(*_draw_region(step, recipe, step.size))
    return True


def _random_resized_crop(step: Any, recipe: Recipe) -> bool:
    size, interpolation = _sides(step.size), _interpolation(step)
    if len(size) != 2 or interpolation is None:
        return False
    # When no draw fits, torchvision falls back on a crop that may round to nothing.
    height, width = recipe.size
    if min(width / min(step.ratio), height * max(step.ratio)) <= 0.5:
        return False
    recipe.crop(*_draw_region(step, recipe, step.scale, step.ratio))
    recipe.resize((size[0], size[1]), interpolation)
    return True


def _random_flip(step: Any, recipe: Recipe) -> bool:
    if torch.rand(1) < step.p:
        recipe.flip()
    return True


def _to_float_tensor(step: Any, recipe: Recipe) -> bool:
    if torch.get_default_dtype() is not torch.float32:
        return False
    recipe.tensor = TensorForm(is_contiguous=True, scaling="divide")
    return True


def _to_uint8_tensor(step: Any, recipe: Recipe) -> bool:
    recipe.tensor = TensorForm(is_contiguous=False, is_tv_image=type(step) is v2.ToImage)
    return True


def _scale(step: Any, recipe: Recipe) -> bool:
    form = _form_for(step, recipe)
    if not form or form.scaling or step.dtype is not torch.float32:
        return False
    if not getattr(step, "scale", True):
        return False
    form.scaling = "multiply" if _is_v2(step) else "divide"
    return True


def _normalize(step: Any, recipe: Recipe) -> bool:
    form = _form_for(step, recipe)
    if not form or not form.scaling or form.mean is not None:
        return False
    if not (_is_statistic(step.mean, 0) and _is_statistic(step.std, _FLOAT32.tiny)):
        return False
    form.mean, form.std = step.mean, step.std
    return True


def _is_statistic(values: Any, least: float) -> bool:
    return (
        isinstance(values, list | tuple)
        and len(values) in (1, 3)
        and all(isinstance(v, int | float) and least <= abs(v) <= _FLOAT32.max for v in values)
    )


def _to_pure_tensor(step: Any, recipe: Recipe) -> bool:
    form = _form_for(step, recipe)
    if form:
        form.is_tv_image = False
    return form is not None


def _form_for(step: Any, recipe: Recipe) -> TensorForm | None:
    """None for a v1 step on a v2 image, whose class survives some operations but not others."""
    form = recipe.tensor
    return form if form and (_is_v2(step) or not form.is_tv_image) else None


def _by_class(**steps: Callable[[Any, Recipe], bool]) -> dict[type, Callable[[Any, Recipe], bool]]:
    return {
        getattr(module, name): add
        for name, add in steps.items()
        for module in (v1, v2)
        if hasattr(module, name)
    }


_IMAGE_STEPS = _by_class(
    Resize=_resize,
    CenterCrop=_centre_crop,
    RandomCrop=_random_crop,
    RandomResizedCrop=_random_resized_crop,
    RandomHorizontalFlip=_random_flip,
    ToTensor=_to_float_tensor,
    PILToTensor=_to_uint8_tensor,
    ToImage=_to_uint8_tensor,
)
_TENSOR_STEPS = _by_class(
    ToDtype=_scale,
    ConvertImageDtype=_scale,
    Normalize=_normalize,
    ToPureTensor=_to_pure_tensor,
)
