"""Images whose pixels are made when something first needs them.

Such an image is an ordinary one with a `Deferred` in the place of its core. Pillow and C extensions
reach the core through the property `Image.im`, which runs the recipe and keeps the result.
"""

import dis
import functools
import os
import sys
import threading
import weakref
from collections import deque
from types import CodeType, FrameType
from typing import Any

from PIL import Image

from foveal._pillow.recipe import Recipe
from foveal._pillow.render import new_core, render_core
from foveal._takeover import Undo, is_from, settings
from foveal._takeover.hook import is_comparing

# So many images may hold a file that is larger than their pixels, such as thumbnails of it.
_MAX_OVERWEIGHT = 8
# A program that has used one image twice tends to do so again. So many are then decoded whole.
_WHOLE_AFTER_REUSE = 32

_POP_TOP, _CACHE = dis.opmap["POP_TOP"], dis.opmap.get("CACHE")


class Deferred:
    """In the place of a core. It has what Pillow asks of one on the way to `load()`."""

    __slots__ = ("_cores", "is_used", "mode", "recipe", "size")
    readonly = 0

    def __init__(self, recipe: Recipe) -> None:
        self.recipe: Recipe | None = recipe
        self.mode, self.size = recipe.mode, recipe.size
        # Whether another image or an export has had the recipe.
        self.is_used = False
        self._cores: list[Any] = []

    def core(self) -> Any:
        if (recipe := self.recipe) is not None:
            # Threads that race all get the first, without a lock that a fork could leave held.
            self._cores.append(render_core(recipe))
            self.recipe = None
        return self._cores[0]

    def pixel_access(self, readonly: int) -> Any:
        """What `load()` returns. Most of its callers, and all within Pillow, throw that away."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code in _state.loads:
            frame = frame.f_back
        if frame is not None and _discards_result(frame):
            return _LateAccess(self, readonly)
        return self.core().pixel_access(readonly)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.core(), name)


class _LateAccess:
    """For C code that has called `load()` within a statement whose own result is thrown away."""

    def __init__(self, deferred: Deferred, readonly: int) -> None:
        self._deferred, self._readonly = deferred, readonly

    def __getitem__(self, place: tuple[int, int]) -> Any:
        return self._deferred.core().pixel_access(self._readonly)[place]

    def __setitem__(self, place: tuple[int, int], color: Any) -> None:
        self._deferred.core().pixel_access(self._readonly)[place] = color


def _discards_result(frame: FrameType) -> bool:
    """Whether the call that a frame is in is a statement of its own."""
    code, at = frame.f_code.co_code, frame.f_lasti + 2
    while code[at] == _CACHE:
        at += 2
    return code[at] == _POP_TOP


class _State:
    def __init__(self) -> None:
        # Pillow's `load` methods. It is empty unless `Image.im` is ours.
        self.loads: tuple[CodeType, ...] = ()
        # By id, since an image has no hash.
        self.images: dict[int, weakref.ref[Image.Image]] = {}
        self.overweight: deque[weakref.ref[Image.Image]] = deque()
        self.decode_whole = 0
        self.main_thread = threading.main_thread().ident


_state = _State()


def may_defer() -> bool:
    """A thread that loads images is usually there to take that work off the main one."""
    return bool(_state.loads) and threading.get_ident() == _state.main_thread


def defer(image: Image.Image, deferred: Deferred) -> Image.Image:
    """Give an image a core that is still to be made, if that costs no memory."""
    image._im = deferred  # type: ignore[assignment]
    images, key = _state.images, id(image)
    # A WeakValueDictionary would cost each step two microseconds more.
    reference = images[key] = weakref.ref(image, functools.partial(images.pop, key))
    recipe, (width, height) = deferred.recipe, deferred.size
    assert recipe is not None
    if len(recipe.source) > width * height * (1 if recipe.mode == "L" else 4):
        _state.overweight.append(reference)
        if len(_state.overweight) > _MAX_OVERWEIGHT:
            materialize(_state.overweight.popleft()())
    if not _state.loads:  # Another thread has uninstalled.
        materialize(image)
    return image


def derive(image: Image.Image, recipe: Recipe) -> Image.Image:
    """An image that is made from `image`, with its metadata as Pillow carries that over."""
    if type(recipe.source) is not bytes or not may_defer():
        return image._new(render_core(recipe))
    deferred: Any = Deferred(recipe)
    return defer(image._new(deferred), deferred)


def is_deferred(image: Image.Image) -> bool:
    core: Any = image._im
    return type(core) is Deferred and core.recipe is not None


def peek_recipe(image: Image.Image) -> Recipe | None:
    """The recipe of an image that is deferred, and has not moved on to another frame."""
    deferred: Any = image._im
    if type(deferred) is not Deferred or getattr(image, "tile", None):
        return None
    return deferred.recipe if (deferred.size, deferred.mode) == (image.size, image.mode) else None


def take_recipe(image: Image.Image) -> Recipe | None:
    """`peek_recipe`, for one who will run it. A file is not decoded again for each such use."""
    recipe = peek_recipe(image)
    if recipe is None or is_comparing():
        return recipe
    deferred: Any = image._im
    if deferred.is_used:
        _state.decode_whole = _WHOLE_AFTER_REUSE
        return None
    if _state.decode_whole > 0 and settings.thresholds:
        _state.decode_whole -= 1
        return None
    deferred.is_used = True
    return recipe


def materialize(image: Image.Image | None) -> None:
    deferred: Any = getattr(image, "_im", None)
    if image is not None and type(deferred) is Deferred:
        core = deferred.core()
        if image._im is deferred:  # Another thread may have closed it.
            image._im = core
        _state.images.pop(id(image), None)


def _materialize_all() -> None:
    for reference in _state.images.copy().values():
        materialize(reference())


def _note_main_thread() -> None:
    _state.main_thread = threading.get_ident()


# Otherwise each worker of each epoch would decode what the program had loaded once.
os.register_at_fork(before=_materialize_all, after_in_child=_note_main_thread)


def allow_deferring() -> Undo:
    """Make `Image.im` ours. Loops over pixels go through it, so it is as quick as Pillow's."""
    from PIL import ImageFile

    original = vars(Image.Image)["im"]
    get_original, core_type = original.fget, type(new_core("L", (1, 1)))

    def im(image: Image.Image) -> Any:
        core: Any = image._im
        if type(core) is core_type:
            return core
        if type(core) is Deferred:
            if core.recipe is not None:
                if sys._getframe(1).f_code in _state.loads:
                    return core
                if core.is_used and not is_comparing():
                    _state.decode_whole = _WHOLE_AFTER_REUSE
            materialize(image)
        return get_original(image)

    def undo() -> None:
        _state.loads, _state.decode_whole = (), 0
        _materialize_all()
        if vars(Image.Image)["im"] is ours:
            Image.Image.im = original  # type: ignore[method-assign]

    Image.Image.im = ours = original.getter(im)  # type: ignore[method-assign]
    loads = Image.Image.load, ImageFile.ImageFile.load
    if all(is_from(load, "PIL") for load in loads):  # The program's own must get real cores.
        _state.loads = tuple(load.__code__ for load in loads)
    return undo
