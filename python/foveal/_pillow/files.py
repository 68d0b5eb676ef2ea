"""The formats that foveal leaves to Pillow, which is optional."""

import io
import os

from foveal._numpy import np


def decode(
    data: bytes, is_path: bool, gray: bool, apply_orientation: bool, max_pixels: int
) -> "np.ndarray | str":
    """The [H, W, C] pixels of a file that is not a JPEG, or the reason why there are none."""
    try:
        from PIL import Image, ImageOps, UnidentifiedImageError
    except ImportError:
        return "other formats need Pillow, which is not installed"
    try:
        with Image.open(os.fsdecode(data) if is_path else io.BytesIO(data)) as image:
            if image.height * image.width > max_pixels:
                return f"its {image.height}x{image.width} pixels exceed max_pixels={max_pixels}"
            if apply_orientation:
                ImageOps.exif_transpose(image, in_place=True)
            # Pillow warns that it drops a palette's transparency, unless the way leads over RGBA.
            opaque = image.convert("RGBA") if image.mode == "P" else image
            return np.atleast_3d(np.asarray(opaque.convert("L" if gray else "RGB")))
    except UnidentifiedImageError:
        return "Pillow cannot identify it as an image"
    except Exception as error:  # Its decoders raise all kinds.
        reason = f"Pillow cannot decode it: {error}"
        return reason.encode(errors="backslashreplace").decode()
