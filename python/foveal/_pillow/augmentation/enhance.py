"""The images that `ImageEnhance` blends with, where making one takes several passes."""

from collections.abc import Iterator
from typing import Any

from PIL import Image

from foveal import _core
from foveal._pillow.augmentation.hook import Composite, adjusted
from foveal._pillow.hook import compare_results, noise
from foveal._takeover import Comparison, Decline, Example, Function, Reason, example


class _Enhancer(Composite):
    """On `__init__`. What is served and compared is the enhancer's attributes."""

    module = "PIL.ImageEnhance"
    position = 1

    def attributes(self, image: Image.Image) -> dict[str, Any]:
        raise NotImplementedError

    def screen(self, entry: Function, decline: Decline) -> Function:
        def initialize(enhancer: Any, /, *arguments: Any, **keywords: Any) -> None:
            for name, value in (entry(enhancer, *arguments, **keywords) or {}).items():
                setattr(enhancer, name, value)

        return super().screen(initialize, decline)

    def serve(self, enhancer: Any, image: Image.Image) -> dict[str, Any] | Reason:
        if "transparency" in image.info:
            return "a transparent colour"
        return {"image": image, **self.attributes(image)}

    def reference(self, *arguments: Any, **keywords: Any) -> Any:
        blank = _Blank()
        self.original(blank, *arguments[1:], **keywords)
        return vars(blank)

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_results(tuple(ours.items()), tuple(theirs.items()))

    def examples(self) -> Iterator[Example]:
        for mode in self.modes:
            image = noise(mode, 37, 21)
            image.info["comment"] = b"carried over, or not"
            yield example(_Blank(), image)


class _Blank:
    pass


class Color(_Enhancer):
    name = "PIL.ImageEnhance.Color"
    function = "Color.__init__"
    modes = frozenset({"RGB"})
    min_pixels = 4096

    def attributes(self, image: Image.Image) -> dict[str, Any]:
        return {"intermediate_mode": "L", "degenerate": image._new(adjusted(image, "to_grayscale"))}


class Contrast(_Enhancer):
    name = "PIL.ImageEnhance.Contrast"
    function = "Contrast.__init__"

    def attributes(self, image: Image.Image) -> dict[str, Any]:
        gray = (_core.mean_of_core(image.im),) * len(image.mode)
        return {"degenerate": Image.new(image.mode, image.size, gray)}
