"""The hooks that serve Pillow's colour operations, filters and `transform`."""

from foveal._pillow.augmentation import color, enhance, filters, image_ops, transform
from foveal._takeover import Hook

HOOKS: tuple[type[Hook], ...] = (
    color.Blend,
    color.ConvertColor,
    color.Histogram,
    color.Point,
    enhance.Color,
    enhance.Contrast,
    filters.BoxBlur,
    filters.GaussianBlur,
    filters.Kernel,
    image_ops.Autocontrast,
    image_ops.Equalize,
    image_ops.Invert,
    image_ops.Posterize,
    image_ops.Solarize,
    transform.Transform,
)
