"""What the hooks on Pillow have in common."""

import math
import random
import reprlib
from typing import Any

from PIL import Image

from foveal._pillow.deferred import Deferred, peek_recipe
from foveal._pillow.render import render_core
from foveal._takeover import Comparison, Example, FunctionHook, worst_of

# What a look at a call's unchecked arguments may raise. Pillow has its own words for it.
BAD_ARGUMENTS = (AttributeError, LookupError, OverflowError, TypeError, ValueError)


class ImageHook(FunctionHook):
    """On a function that takes or gives images. It must leave those that it takes as they are."""

    module = "PIL.Image"

    def save(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Example:
        """The original would make a deferred image's pixels, and no later call would be fused."""
        return Example(
            tuple(map(rendered, arguments)), {name: rendered(x) for name, x in keywords.items()}
        )

    def defers(self, arguments: tuple[Any, ...]) -> bool:
        return any(isinstance(x, Image.Image) and peek_recipe(x) for x in arguments)

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_results(ours, theirs)


def rendered(value: Any) -> Any:
    """The value itself, but for a deferred image a twin that has its pixels."""
    deferred = getattr(value, "_im", None) if isinstance(value, Image.Image) else None
    recipe = deferred.recipe if type(deferred) is Deferred else None
    if recipe is None:
        return value
    twin = shallow_copy(value)
    twin._im = render_core(recipe)
    return twin


def shallow_copy(image: Image.Image) -> Any:
    twin = object.__new__(type(image))
    vars(twin).update(vars(image))
    return twin


def compare_results(ours: Any, theirs: Any) -> Comparison:
    """Images, bytes and plain values, alone or in tuples."""
    if type(ours) is not type(theirs):
        return Comparison(math.inf, f"gave a {type(ours).__name__} for a {type(theirs).__name__}")
    if isinstance(ours, Image.Image):
        if _description(ours) != _description(theirs):
            return _mismatch(_description(ours), _description(theirs))
        return compare_results(rendered(ours).tobytes(), rendered(theirs).tobytes())
    if isinstance(ours, tuple) and len(ours) == len(theirs):
        return worst_of(map(compare_results, ours, theirs))
    if ours == theirs:
        return Comparison()
    if isinstance(ours, bytes) and len(ours) == len(theirs):
        difference = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
        return Comparison(difference, f"differs from the original by up to {difference}")
    return _mismatch(ours, theirs)


def noise(mode: str, width: int, height: int) -> Image.Image:
    """For a self-check, which must leave the program's random state alone."""
    count = width * height * Image.getmodebands(mode)
    return Image.frombytes(mode, (width, height), random.Random(count).randbytes(count))


def _description(image: Image.Image) -> tuple[Any, ...]:
    return image.mode, image.size, image.info, image.palette and image.palette.palette


def _mismatch(ours: Any, theirs: Any) -> Comparison:
    return Comparison(math.inf, f"gave {reprlib.repr(ours)} for {reprlib.repr(theirs)}")
