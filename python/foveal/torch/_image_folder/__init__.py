"""torchvision's ImageFolder, with the transforms that `load_batch` knows fused into one call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torchvision
from torchvision.datasets import folder

from foveal._takeover import Hook, Undo
from foveal._takeover.counts import Counter, counter
from foveal.torch._image_folder.pipeline import Declined, load_transformed

_original_getitem = folder.DatasetFolder.__getitem__


class ImageFolder(folder.ImageFolder):
    """torchvision's ImageFolder: one seed gives the same tensors, bit for bit, in less time.

    It reads a v1 or v2 `Compose`, fuses the crops, resizes, horizontal flips, tensor conversions
    and normalisations into `load_batch`, and runs the other steps as they are.
    """

    __module__ = "foveal.torch"

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return _get_item(self, index, counter("torchvision.datasets.ImageFolder"))


def accelerate_torchvision(count: Counter) -> Callable[[], None]:
    """Give torchvision's own class the same method, and return what undoes that."""
    if "__getitem__" in vars(folder.ImageFolder):  # Somebody else's, which is left alone.
        return lambda: None

    def __getitem__(self: Any, index: int) -> tuple[Any, Any]:
        return _get_item(self, index, count)

    def undo() -> None:
        if vars(folder.ImageFolder).get("__getitem__") is __getitem__:
            del folder.ImageFolder.__getitem__

    folder.ImageFolder.__getitem__ = __getitem__
    return undo


def _get_item(dataset: Any, index: int, count: Counter) -> tuple[Any, Any]:
    inherited = super(folder.ImageFolder, dataset).__getitem__
    try:
        if getattr(inherited, "__func__", None) is not _original_getitem:
            raise Declined("a custom __getitem__")
        if not _loads_with_pillow(dataset.loader):
            raise Declined("a custom loader")
        path, target = dataset.samples[index]
        sample = load_transformed(path, dataset.transform, partial(dataset.loader, path), count)
    except Declined as declined:
        count.decline(str(declined))
    else:
        if dataset.target_transform is not None:
            target = dataset.target_transform(target)
        return sample, target
    item: tuple[Any, Any] = inherited(index)
    return item


def _loads_with_pillow(loader: object) -> bool:
    if loader is folder.default_loader:
        return bool(torchvision.get_image_backend() == "PIL")
    return loader is folder.pil_loader


class FusedImageFolder(Hook):
    name = "torchvision.datasets.ImageFolder"
    module = "torchvision"

    @classmethod
    def attach(cls) -> Undo:
        return accelerate_torchvision(counter(cls.name))


HOOKS = (FusedImageFolder,)
