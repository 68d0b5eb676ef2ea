"""Every hook on Pillow. Of two on one function, the later sees a call first."""

from PIL import Image, __version__

from foveal._pillow import augmentation, export, geometry, jpeg, png, resize
from foveal._takeover import Hook

# Every hook looks beneath this property, some of them before their self-check.
if not isinstance(vars(Image.Image).get("im"), property):
    raise ImportError(f"foveal needs Pillow 11 or later, and this is {__version__}")

HOOKS: tuple[type[Hook], ...] = (
    jpeg.LoadJpeg,
    png.LoadPng,
    geometry.Convert,
    geometry.Copy,
    geometry.Crop,
    geometry.Transpose,
    resize.Resize,
    export.ToBytes,
    *augmentation.HOOKS,
)
