"""foveal under PyTorch. Importing it defines `torch.ops.foveal.*`."""

from foveal.torch import _ops as _ops
