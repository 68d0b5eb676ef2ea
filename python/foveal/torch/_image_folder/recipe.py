"""The work of consecutive transforms, put off so that `load_batch` can do it in one pass."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors

from foveal._loading import load_batch
from foveal._resize import ResizeMode


@dataclass
class Stage:
    """One call of `load_batch`: a crop, a resize and a flip, in that order."""

    size: tuple[int, int]
    crop: tuple[int, int, int, int] | None = None
    interpolation: ResizeMode | None = None  # None as long as nothing is resized.
    resize_shorter: int | None = None
    flip: bool = False

    def load(self, source: Any, **options: Any) -> Any:
        return load_batch(
            (source,),
            self.size,
            crops=None if self.crop is None else (self.crop,),
            resize_shorter=self.resize_shorter,
            flips=(self.flip,),
            interpolation=self.interpolation or "bilinear",
            apply_orientation=False,
            max_pixels=2**62,
            strict=True,  # Pillow refuses some of the files that are otherwise mended.
            **options,
        ).images


@dataclass
class TensorForm:
    """The tensor that the pixels end as."""

    is_contiguous: bool  # Otherwise it is CHW over HWC memory.
    is_tv_image: bool = False
    scaling: Literal["divide", "multiply"] | None = None  # None for uint8.
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None


class Recipe:
    """Starts from a JPEG's bytes or an RGB image, and ends in an RGB image or a tensor."""

    def __init__(self, source: bytes | Image.Image, height: int, width: int) -> None:
        self._source = source
        self._stages = [Stage((height, width))]
        # Set while the last stage is just Resize(side), which a centre crop can then join.
        self._shorter_side: int | None = None
        self.tensor: TensorForm | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self._stages[-1].size

    @property
    def starts_from_pixels(self) -> bool:
        return not isinstance(self._source, bytes)

    def crop(self, top: int, left: int, height: int, width: int) -> None:
        """The region lies inside the image."""
        if self._stages[-1].interpolation is not None:
            self._add_stage()
        stage = self._stages[-1]
        if stage.flip:
            left = stage.size[1] - left - width
        outer_top, outer_left, _, _ = stage.crop or (0, 0, 0, 0)
        stage.crop = (outer_top + top, outer_left + left, height, width)
        stage.size = (height, width)

    def centre_crop(self, height: int, width: int) -> None:
        stage = self._stages[-1]
        if self._shorter_side is not None and not stage.flip:
            stage.size, stage.resize_shorter = (height, width), self._shorter_side
            self._shorter_side = None
        else:
            top, left = round((stage.size[0] - height) / 2), round((stage.size[1] - width) / 2)
            self.crop(top, left, height, width)

    def resize(
        self, size: tuple[int, int], interpolation: ResizeMode, shorter_side: int | None = None
    ) -> None:
        """`shorter_side` is given if the size is what Resize(shorter_side) makes of the image."""
        if size == self.size:
            return
        # Rounding makes a resize of a mirrored image differ from the mirror of a resized one.
        if self._stages[-1].interpolation is not None or self._stages[-1].flip:
            self._add_stage()
        stage = self._stages[-1]
        stage.size, stage.interpolation = size, interpolation
        self._shorter_side = shorter_side if stage.crop is None else None

    def flip(self) -> None:
        self._stages[-1].flip ^= True

    def run(self) -> Any:
        source = self._source if isinstance(self._source, bytes) else np.asarray(self._source)
        *earlier, last = self._stages
        for stage in earlier:
            source = stage.load(source, dtype="uint8", output_layout="channels_last")[0]
        if self.tensor is not None:
            return _load_tensor(last, source, self.tensor)
        image = Image.fromarray(last.load(source, dtype="uint8", output_layout="channels_last")[0])
        image.info = self._info()
        return image

    def _add_stage(self) -> None:
        self._stages.append(Stage(self.size))
        self._shorter_side = None

    def _info(self) -> dict[Any, Any]:
        """Pillow carries EXIF and ICC data through crops and resizes, and a later step may ask."""
        if not isinstance(self._source, bytes):
            return self._source.info.copy()
        with Image.open(io.BytesIO(self._source)) as opened:
            return opened.info


def _load_tensor(stage: Stage, source: Any, form: TensorForm) -> torch.Tensor:
    is_float = form.scaling is not None
    shape = (3, *stage.size) if form.is_contiguous else (*stage.size, 3)
    tensor = torch.empty(shape, dtype=torch.float32 if is_float else torch.uint8, device="cpu")
    stage.load(
        source,
        mean=form.mean,
        std=form.std,
        scaling=form.scaling or "divide",
        dtype="float32" if is_float else "uint8",
        output_layout="channels_first" if form.is_contiguous else "channels_last",
        out=tensor[None],
    )
    if not form.is_contiguous:
        tensor = tensor.permute(2, 0, 1)
    return tv_tensors.Image(tensor) if form.is_tv_image else tensor
