"""The operators that `install()` takes over in torch's dispatcher."""

from foveal.torch._overrides import copies, detection, images, sampling

TORCH_OVERRIDES = (
    copies.Clone,
    sampling.GridSampler2d,
    sampling.GridSampler2dBackward,
    sampling.GridSampler3d,
    sampling.GridSampler3dBackward,
)

TORCHVISION_OVERRIDES = (
    detection.Nms,
    detection.RoiAlign,
    detection.RoiAlignBackward,
    detection.RoiPool,
    detection.RoiPoolBackward,
    images.DecodeImage,
    images.DecodeJpeg,
)
