"""Which axis each release of Pillow resizes first."""

import functools
import re
from typing import Literal, TypeAlias

PassOrder: TypeAlias = Literal["horizontal_first", "pillow_12", "pillow_13"]


def pass_order_of(version: str) -> PassOrder:
    """The order in which that release of Pillow runs the two passes of a resize."""
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if release >= (13, 0):
        return "pillow_13"
    return "pillow_12" if release >= (12, 2) else "horizontal_first"


@functools.cache
def pass_order() -> PassOrder:
    """The order of the Pillow that is installed."""
    try:
        import PIL
    except ImportError:
        return "horizontal_first"
    return pass_order_of(PIL.__version__)
