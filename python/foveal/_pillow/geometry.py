"""The calls that add a step to a deferred image's recipe. On real pixels Pillow's are as fast."""

from collections.abc import Iterator
from typing import Any

from PIL import Image

from foveal._pillow.deferred import Deferred, derive, peek_recipe, take_recipe
from foveal._pillow.hook import BAD_ARGUMENTS, ImageHook
from foveal._pillow.recipe import TURNS, Recipe
from foveal._takeover import AS_FAST, Decline, Example, Function, Reason, example
from foveal._takeover.example_jpeg import EXAMPLE_JPEG


class _Step(ImageHook):
    def accepts(self, image: Image.Image, *arguments: Any, **keywords: Any) -> bool:
        """Whether `extend` takes the call, for which Pillow raises nothing before it loads."""
        raise NotImplementedError

    def extend(self, recipe: Recipe, *arguments: Any, **keywords: Any) -> Recipe:
        raise NotImplementedError

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, accepts = self.original, self.accepts

        def step(image: Image.Image, /, *arguments: Any, **keywords: Any) -> Any:
            core = getattr(image, "_im", False)
            if core is None or type(core) is Deferred:
                try:
                    is_accepted = accepts(image, *arguments, **keywords)
                except BAD_ARGUMENTS:
                    is_accepted = False
                if is_accepted:
                    if core is None:
                        image.load()
                    if peek_recipe(image):
                        return entry(image, *arguments, **keywords)
            decline(AS_FAST)
            return original(image, *arguments, **keywords)

        return step

    def serve(self, image: Image.Image, *arguments: Any, **keywords: Any) -> Image.Image | Reason:
        recipe = take_recipe(image)
        return derive(image, self.extend(recipe, *arguments, **keywords)) if recipe else AS_FAST


class Copy(_Step):
    name = "PIL.Image.copy"
    function = "Image.copy"

    def accepts(self, image: Image.Image) -> bool:
        return True

    def extend(self, recipe: Recipe) -> Recipe:
        return recipe

    def examples(self) -> Iterator[Example]:
        yield example(deferred_example())


class Convert(_Step):
    name = "PIL.Image.convert"
    function = "Image.convert"

    def accepts(self, image: Image.Image, mode: str | None = None) -> bool:
        return mode in (image.mode, "RGB") and "transparency" not in image.info

    def extend(self, recipe: Recipe, mode: str) -> Recipe:
        return recipe if mode == recipe.mode else recipe.in_rgb()

    def examples(self) -> Iterator[Example]:
        yield example(deferred_example(), "RGB")


class Crop(_Step):
    name = "PIL.Image.crop"
    function = "Image.crop"

    def accepts(self, image: Image.Image, box: Any = None) -> bool:
        if not isinstance(box, tuple | list):
            return False
        left, top, right, bottom = _rounded(box)
        width, height = image.size
        limit = Image.MAX_IMAGE_PIXELS
        return (
            0 <= left < right <= width
            and 0 <= top < bottom <= height
            and (limit is None or (right - left) * (bottom - top) <= limit)
        )

    def extend(self, recipe: Recipe, box: Any) -> Recipe:
        return recipe.cropped(*_rounded(box))

    def examples(self) -> Iterator[Example]:
        yield example(deferred_example(), (2.5, 3.5, 17, 11.4))


class Transpose(_Step):
    name = "PIL.Image.transpose"
    function = "Image.transpose"

    def accepts(self, image: Image.Image, method: Any) -> bool:
        return isinstance(method, int) and method in TURNS

    def extend(self, recipe: Recipe, method: Image.Transpose) -> Recipe:
        return recipe.turned(*TURNS[method])

    def examples(self) -> Iterator[Example]:
        for method in TURNS:
            yield example(deferred_example(), method)


def deferred_example(is_transposed: bool = False) -> Image.Image:
    recipe = Recipe.of(EXAMPLE_JPEG, (19, 17), "RGB")
    deferred: Any = Deferred(recipe.turned(False, False, is_transposed))
    image = Image.Image()._new(deferred)
    image.info["comment"] = b"carried over"
    return image


def _rounded(box: Any) -> Iterator[int]:
    return map(int, map(round, box))
