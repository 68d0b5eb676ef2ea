"""The copies."""

from foveal import _core
from foveal.torch._ops._define import define

define(
    "contiguous(Tensor x) -> Tensor",
    lambda x: _core.contiguous(x, None),
    fake=lambda x: x.new_empty(x.shape),
    backward=lambda ctx, grad: grad,
)
