"""An ImageFolder that is fast without `install()`."""

from typing import Any

from torchvision.datasets import folder

from foveal._install import enabled_for_loading


class ImageFolder(folder.ImageFolder):
    """torchvision's ImageFolder: one seed gives the same tensors, bit for bit, in less time.

    While it loads a sample, foveal serves its thread's calls to Pillow and to torchvision's
    transforms, as `install()` would. The rest of the program is not taken over.
    """

    __module__ = "foveal.torch"

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        with enabled_for_loading():
            sample: tuple[Any, Any] = super().__getitem__(index)
        return sample
