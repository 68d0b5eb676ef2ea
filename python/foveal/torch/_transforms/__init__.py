"""The hooks on torchvision's transforms, v1 and v2."""

from foveal._takeover import Hook
from foveal.torch._transforms import (
    blur,
    color,
    conversions,
    pillow,
    pillow_color,
    resize,
    samples,
    tones,
    warps,
)

HOOKS: tuple[type[Hook], ...] = (
    pillow.ToTensor,
    pillow.PilToTensor,
    pillow.ToPilImage,
    conversions.Normalize,
    conversions.NormalizeV2,
    conversions.ConvertImageDtype,
    conversions.ToDtype,
    *color.HOOKS,
    *tones.HOOKS,
    blur.GaussianBlur,
    blur.GaussianBlurV2,
    *warps.HOOKS,
    resize.Resize,
    *pillow_color.HOOKS,
    samples.CountSamples,
)
