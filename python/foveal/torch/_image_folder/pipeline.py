"""Runs a dataset's transform on one file, as runs of fused steps with the others in between."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2

from foveal._errors import Error
from foveal._jpeg import probe_jpeg
from foveal._takeover import settings
from foveal._takeover.counts import Counter
from foveal.torch._compare import compare_exactly
from foveal.torch._image_folder.recipe import Recipe
from foveal.torch._image_folder.steps import fuse, has_hooks, makes_tensor, may_start

_JPEG_SUFFIXES = (".jpg", ".jpeg")


class Declined(Exception):
    """The original is to load this file. No random number has been drawn, and no step has run."""


def load_transformed(
    path: Any, transform: Any, load_original: Callable[[], Any], count: Counter
) -> Any:
    start = time.perf_counter()
    steps = list(_flattened(transform))
    done = 0
    if steps and may_start(steps[0]):  # Otherwise the file would be read twice.
        value, done = _run_fused(_open(path), steps, load_original, count, start)
    if done == 0:
        raise Declined("the first transform is not one that is fused")
    seconds = time.perf_counter() - start
    while done < len(steps):
        taken = 0
        if makes_tensor(steps[done]) and _is_rgb_image(value):
            start = time.perf_counter()
            recipe = Recipe(value, value.height, value.width)
            tensor, taken = _run_fused(recipe, steps[done:], value.copy, count, start)
            seconds += time.perf_counter() - start
        value = tensor if taken else steps[done](value)
        done += max(taken, 1)
    count.serve(seconds)
    return value


def _flattened(transform: Any) -> Iterator[Any]:
    if type(transform) in (v1.Compose, v2.Compose) and not has_hooks(transform):
        for step in transform.transforms:
            yield from _flattened(step)
    elif transform is not None:
        yield transform


def _is_rgb_image(value: Any) -> bool:
    return isinstance(value, Image.Image) and value.mode == "RGB" and 0 not in value.size


def _open(path: Any) -> Recipe:
    if not isinstance(path, str | os.PathLike) or not str(path).lower().endswith(_JPEG_SUFFIXES):
        raise Declined("not a JPEG")
    try:
        with open(path, "rb", buffering=0) as file:
            data = file.read()
        info = probe_jpeg(data)
    except OSError:
        raise Declined("not a JPEG that can be read") from None
    if Image.MAX_IMAGE_PIXELS is not None and info.height * info.width > Image.MAX_IMAGE_PIXELS:
        raise Declined("more pixels than Pillow's limit")
    return Recipe(data, info.height, info.width)


def _run_fused(
    recipe: Recipe,
    steps: Sequence[Any],
    load_original: Callable[[], Any],
    count: Counter,
    start: float,
) -> tuple[Any, int]:
    """The result of as many of the first steps as can be fused, and their number."""
    generator = torch.default_generator
    state = generator.get_state()
    taken = next((i for i, step in enumerate(steps) if not fuse(step, recipe)), len(steps))
    if taken == 0:
        return None, 0
    try:
        ours = recipe.run()
    except (Error, OSError):
        if recipe.starts_from_pixels:
            raise
        generator.set_state(state)
        raise Declined("a JPEG that is damaged or unsupported") from None
    if settings.verify:
        middle = time.perf_counter()
        our_state = generator.get_state()
        generator.set_state(state)
        theirs = v1.Compose(steps[:taken])(load_original())
        seconds = middle - start, time.perf_counter() - middle
        their_state = generator.get_state()
        count.record(
            compare_exactly((_comparable(ours), our_state), (_comparable(theirs), their_state)),
            *seconds,
        )
    return ours, taken


def _comparable(value: Any) -> tuple[str, torch.Tensor]:
    is_tensor = isinstance(value, torch.Tensor)
    tensor = value.as_subclass(torch.Tensor) if is_tensor else v1.functional.pil_to_tensor(value)
    return type(value).__name__, tensor
