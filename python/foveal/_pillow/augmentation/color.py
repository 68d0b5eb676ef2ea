"""The calls on which `ImageEnhance` and `ImageOps` are built, which take a pixel at a time."""

from collections.abc import Iterator
from typing import Any

from PIL import Image

from foveal import _core
from foveal._pillow.augmentation.hook import PixelHook, like, without_numpy
from foveal._pillow.deferred import Deferred
from foveal._pillow.hook import ImageHook, noise
from foveal._pillow.render import new_core
from foveal._takeover import AS_FAST, INVALID, Decline, Example, Function, Reason, example, settings

# The extension's name for each, and the pixels from which it gains.
_CONVERSIONS = {
    ("RGB", "L"): ("to_gray", 16384),
    ("RGBA", "L"): ("to_gray", 16384),
    ("L", "RGB"): ("from_gray", 32768),
    ("RGB", "HSV"): ("to_hsv", 1024),
    ("HSV", "RGB"): ("from_hsv", 1024),
}


class Blend(PixelHook):
    name = "PIL.Image.blend"
    function = "blend"
    min_pixels = 8192

    def screen(self, entry: Function, decline: Decline) -> Function:
        original, screened = self.original, super().screen(entry, decline)

        def blend(*arguments: Any, **keywords: Any) -> Any:
            if len(arguments) == 3 and settings.thresholds:
                first, second, alpha = arguments
                if first is second or (isinstance(alpha, int | float) and alpha in (0, 1)):
                    decline(AS_FAST)  # Pillow copies.
                    return original(*arguments, **keywords)
            return screened(*arguments, **keywords)

        return blend

    def serve(self, im1: Image.Image, im2: Image.Image, alpha: Any) -> Image.Image | Reason:
        im2.load()
        first, second = im1.im, im2.im
        if first.mode != second.mode:
            return INVALID
        return im1._new(_core.blend_cores(first, second, without_numpy(alpha), like(first)))

    def examples(self) -> Iterator[Example]:
        # Every pair of levels, of which a few show whether Pillow's compiler has fused.
        rising = Image.linear_gradient("L")
        for alpha in (0.3, 1.7):
            yield example(rising, rising.transpose(Image.Transpose.TRANSPOSE), alpha)


class ConvertColor(ImageHook):
    """The other hook on `convert` counts the calls that pass this one."""

    name = "PIL.Image.convert"
    function = "Image.convert"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def convert(image: Any, /, *arguments: Any, **keywords: Any) -> Any:
            mode: Any = arguments[0] if arguments else keywords.get("mode")
            is_plain = type(mode) is str and len(arguments) + len(keywords) == 1
            if is_plain and (conversion := _CONVERSIONS.get((image.mode, mode))):
                width, height = image.size
                # A grey file that is still to be decoded can go straight to RGB.
                may_defer = image.mode == "L" and (image._im is None or type(image._im) is Deferred)
                if not may_defer and (width * height >= conversion[1] or not settings.thresholds):
                    image.load()
                    if "transparency" not in image.info and (image.mode, mode) in _CONVERSIONS:
                        return entry(image, mode)
            return original(image, *arguments, **keywords)

        return convert

    def serve(self, image: Image.Image, mode: str) -> Image.Image:
        core = image.im
        conversion, _ = _CONVERSIONS[image.mode, mode]
        return image._new(_core.convert_core(core, conversion, new_core(mode, core.size)))

    def examples(self) -> Iterator[Example]:
        for old, new in _CONVERSIONS:
            yield example(noise(old, 67, 45), new)


class Histogram(PixelHook):
    name = "PIL.Image.histogram"
    function = "Image.histogram"
    min_pixels = 32768

    def serve(self, image: Image.Image, mask: Any = None, extrema: Any = None) -> Any:
        return _core.count_core(image.im) if mask is None else "a mask"

    def examples(self) -> Iterator[Example]:
        for mode in ("L", "RGB", "RGBA"):
            yield example(noise(mode, 21, 9))


class Point(PixelHook):
    name = "PIL.Image.point"
    function = "Image.point"

    def screen(self, entry: Function, decline: Decline) -> Function:
        def tabulated(image: Image.Image, /, *arguments: Any, **keywords: Any) -> Any:
            # Here, so that the program's function runs once however the call goes on.
            if len(arguments) == 1 and not keywords and callable(lut := arguments[0]):
                if isinstance(lut, Image.ImagePointHandler):
                    return self.original(image, lut)
                return entry(image, [lut(level) for level in range(256)] * image.im.bands)
            return entry(image, *arguments, **keywords)

        return super().screen(tabulated, decline)

    def serve(self, image: Image.Image, lut: Any, mode: str | None = None) -> Image.Image | Reason:
        core = image.im
        if mode is not None and mode != core.mode:
            return "a change of mode"
        return image._new(_core.point_core(core, without_numpy(lut), like(core)))

    def examples(self) -> Iterator[Example]:
        yield example(noise("RGB", 37, 21), [entry / 2 - 60 for entry in range(768)])
        yield example(noise("L", 37, 21), list(range(255, -1, -1)))
