"""The hooks on torchvision's transforms, v1 and v2."""

from foveal._takeover import Hook
from foveal.torch._transforms import pillow, samples

HOOKS: tuple[type[Hook], ...] = (
    pillow.ToTensor,
    pillow.PilToTensor,
    samples.CountSamples,
)
