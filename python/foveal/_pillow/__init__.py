"""What foveal asks of Pillow, and its hooks on Pillow. Importing this does not import Pillow."""

from foveal._pillow.passes import PassOrder, pass_order, pass_order_of

__all__ = ["PassOrder", "pass_order", "pass_order_of"]
