"""Files for the self-checks of the hooks that decode JPEG."""

import functools
import random

import numpy as np

from foveal._images import encode_jpeg


@functools.cache
def example_jpegs() -> tuple[bytes, ...]:
    """19x17 pixels of noise at 4:2:0, on which IJG's libjpeg and libjpeg-turbo differ."""
    noise = np.frombuffer(random.Random(0).randbytes(17 * 19 * 3), np.uint8)
    return (encode_jpeg(noise.reshape(17, 19, 3), quality=90),)
