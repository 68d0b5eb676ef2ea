"""`ImageFilter`'s blurs and kernels. `Image.filter` hands them an image's core, and gets one."""

from collections.abc import Iterator
from typing import Any, ClassVar

from PIL import Image

from foveal import _core
from foveal._pillow.augmentation.hook import BLANK, MIN_WIDTH, MODES, like
from foveal._pillow.hook import ImageHook, compare_results, noise
from foveal._takeover import (
    AS_FAST,
    INVALID,
    SMALL,
    Comparison,
    Decline,
    Example,
    Function,
    Reason,
    example,
    settings,
)

_MIN_PIXELS = 2048

_Core = type(Image.new("L", (1, 1)).im)


class _Filter(ImageHook):
    name = "PIL.Image.filter"
    module = "PIL.ImageFilter"

    def screen(self, entry: Function, decline: Decline) -> Function:
        original = self.original

        def filter(*arguments: Any, **keywords: Any) -> Any:
            if len(arguments) == 2 and not keywords and type(core := arguments[1]) is _Core:
                width, height = core.size
                if (width * height < _MIN_PIXELS or width < MIN_WIDTH) and settings.thresholds:
                    decline(SMALL)
                elif core.mode not in MODES:
                    decline(f"mode {core.mode}")
                else:
                    return entry(*arguments)
            return original(*arguments, **keywords)

        return filter

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        return compare_results(BLANK._new(ours), BLANK._new(theirs))


class _Blur(_Filter):
    is_gaussian: ClassVar[bool]

    def serve(self, blur: Any, core: Any) -> Any:
        radius = blur.radius
        radii = (radius, radius) if type(radius) in (int, float) else radius
        if not isinstance(radii, tuple | list):  # Some releases raise for NumPy's float64.
            return INVALID
        if type(radii) is tuple and radii == (0, 0):
            return AS_FAST
        return _core.blur_core(core, radii, self.is_gaussian, like(core))

    def examples(self) -> Iterator[Example]:
        from PIL import ImageFilter

        kind = ImageFilter.GaussianBlur if self.is_gaussian else ImageFilter.BoxBlur
        for radius in (0.6, 1.9, 4.3):
            yield example(kind(radius), noise("RGB", 37, 21).im)


class GaussianBlur(_Blur):
    function = "GaussianBlur.filter"
    is_gaussian = True


class BoxBlur(_Blur):
    function = "BoxBlur.filter"
    is_gaussian = False


class Kernel(_Filter):
    """`Kernel`, and the ready-made ones such as `SMOOTH`."""

    function = "BuiltinFilter.filter"

    def serve(self, kernel: Any, core: Any) -> Any | Reason:
        if len(kernel.filterargs) != 4:
            return INVALID
        size, scale, offset, weights = kernel.filterargs
        if not (
            type(size) is tuple and tuple(map(type, size)) == (int, int) and size[0] == size[1]
        ):
            return INVALID
        return _core.filter_core(core, size[0], scale, offset, weights, like(core))

    def examples(self) -> Iterator[Example]:
        from PIL import ImageFilter

        # Their sums often lie on a half, where the order of the additions shows.
        for kernel in (ImageFilter.DETAIL, ImageFilter.SMOOTH_MORE, ImageFilter.EMBOSS):
            yield example(kernel(), noise("RGB", 37, 21).im)
