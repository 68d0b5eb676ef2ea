"""Every hook on Pillow. Of two on one function, the later sees a call first."""

from foveal._pillow import augmentation, export, geometry, jpeg, png, resize
from foveal._takeover import Hook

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
