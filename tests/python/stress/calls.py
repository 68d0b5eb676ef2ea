"""A call of every operator at any size. Scale 1 is the benchmark's, and 10 is ten times the work.

It needs no torch, so backward passes go through the extension.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib import cbook
from PIL import Image

import foveal
from foveal import _core
from foveal._bench import scenes
from support.pngs import saved

FIRST = ("channels_first", None)
BOTH_GRADIENTS = (True, True, True)


@dataclass(frozen=True)
class Call:
    function: Callable
    arguments: tuple
    # Where the bound on scratch memory is not the usual one, this plus 1 MiB for each thread.
    scratch_bytes: int | None = None

    def __call__(self):
        return self.function(*self.arguments)


def arrays_in(value):
    if isinstance(value, foveal.Batch):
        value = (value.images, value.transforms)
    if isinstance(value, list | tuple):
        return [array for item in value for array in arrays_in(item)]
    if isinstance(value, bytes):
        return [np.frombuffer(value, np.uint8)]
    return [value] if isinstance(value, np.ndarray) else []


def identical(a, b):
    if isinstance(a, foveal.JpegInfo | foveal.ImageInfo):
        return a == b
    pairs = list(zip(arrays_in(a), arrays_in(b), strict=True))
    return bool(pairs) and all(np.array_equal(*pair) for pair in pairs)


def sides(scale, *sizes):
    return tuple(max(2, round(size * scale ** (1 / len(sizes)))) for size in sizes)


def count(scale, size):
    return sides(scale, size)[0]


def noise(*shape, dtype=np.float32):
    """Repeats after a prime number of elements, which makes large arrays quick to fill."""
    return np.resize(np.random.default_rng(0).integers(0, 256, 100_003).astype(dtype), shape)


def photo(size, **options):
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        tile = np.asarray(Image.open(file))
    pixels = np.tile(tile, (size[0] // tile.shape[0] + 1, size[1] // tile.shape[1] + 1, 1))
    encoded = io.BytesIO()
    Image.fromarray(pixels[: size[0], : size[1]]).save(encoded, "JPEG", quality=90, **options)
    return encoded.getvalue()


def jpeg(function, scale, **options):
    return Call(function, (photo(sides(scale, 1500, 2000), **options),))


def png(function, scale):
    return Call(
        function, (saved(foveal.decode_jpeg(photo(sides(scale, 512, 1024))), compress_level=1),)
    )


def encode(scale):
    return Call(foveal.encode_jpeg, (foveal.decode_jpeg(photo(sides(scale, 1500, 2000))),))


def batch(images, size):
    load = partial(foveal.load_batch, resize_shorter=256, mean=0.45, std=0.225)
    return Call(load, ([photo(size)] * images, (224, 224)), scratch_bytes=3 * size[0] * size[1])


def many_small_photos(scale):
    return batch(count(scale, 64), sides(min(1, 10 * scale), 375, 500))


def smooth_flow(batch, size):
    """Up to 10 pixels along each axis, as (x, y[, z])."""
    axes = np.ix_(*(np.arange(side, dtype=np.float32) for side in size))
    flow = np.empty((batch, *size, len(size)), np.float32)
    for axis, along in enumerate(reversed(axes)):
        flow[..., axis] = 5 * np.sin(along / 37) + 5 * np.cos(axes[axis] / 29)
    return flow


def smooth_grid(batch, size):
    grid = smooth_flow(batch, size)
    for axis, along in enumerate(reversed(np.ix_(*map(np.arange, size)))):
        grid[..., axis] += along.astype(np.float32)
        grid[..., axis] *= 2 / along.size
    grid -= 1
    return grid


def sampler(name, image, where, options, result_size, backward):
    if not backward:
        return Call(getattr(_core, name), (image, where, *options, *FIRST, None))
    grad = noise(*image.shape[:2], *result_size)
    arguments = (grad, image, where, *options, *FIRST, *BOTH_GRADIENTS)
    return Call(getattr(_core, f"{name}_backward"), arguments)


def grid_sample(shape, scale, backward, points=None):
    image = noise(*shape[:2], *sides(scale, *shape[2:]))
    if points is None:
        grid = smooth_grid(shape[0], image.shape[2:])
    else:
        size = (shape[0], count(scale, points), 4, 2)
        grid = np.random.default_rng(0).uniform(-1, 1, size).astype(np.float32)
    options = ("bilinear", "zeros", False, "normalized")
    return sampler("grid_sample", image, grid, options, grid.shape[1:-1], backward)


def warp(name, scale, backward):
    size = sides(scale, 1080, 1920)
    if name == "warp_flow":
        where, options = smooth_flow(1, size), ("bilinear", "zeros", 0)
    else:
        turn = np.float32([[0.97, 0.26, 0], [-0.26, 0.97, size[0] / 4], [0.02 / size[1], 0, 1]])
        where = turn[:2] if name == "warp_affine" else turn
        options = (size, "bilinear", "zeros", False, 0)
    return sampler(name, noise(1, 3, *size), where, options, size, backward)


def affine_grid(scale, backward):
    size = sides(scale, 1080, 1920)
    if backward:
        return Call(_core.affine_grid_backward, (noise(1, *size, 2), (1, 3, *size), False))
    return Call(foveal.affine_grid, (noise(1, 2, 3), (1, 3, *size)))


def shrink_bytes(scale):
    image = noise(1, *sides(scale, 1080, 1920), 3, dtype=np.uint8)
    return Call(partial(foveal.resize, layout="channels_last"), (image, sides(scale, 224, 224)))


def enlarge_floats(scale, backward):
    small, large = sides(scale, 64, 64), sides(scale, 128, 128)
    if backward:
        options = ("bilinear", False, *FIRST, None, False, None)
        return Call(_core.resize_backward, (noise(8, 64, *large), small, *options))
    return Call(foveal.resize, (noise(8, 64, *small), large, "bilinear", False))


def photo_pixels(scale):
    return noise(*sides(scale, 1080, 1920), 3, dtype=np.uint8)


def augment(function, scale, *arguments):
    return Call(partial(function, layout="channels_last"), (photo_pixels(scale)[None], *arguments))


def sampled_blur(scale, backward):
    function = _core.gaussian_blur_backward if backward else _core.gaussian_blur
    return Call(function, (noise(1, 3, *sides(scale, 1080, 1920)), 2, 9, *FIRST, None))


def suppression(name, scale, is_scattered=False):
    rng = np.random.default_rng(0)
    size = count(scale, 30_000)
    boxes, _ = scenes.clustered(rng, size)
    if is_scattered:
        boxes = scenes.scattered(rng, size, 4096 * scale**0.5)
    scores = rng.random(size, np.float32)
    if name == "onnx_nms":
        return Call(foveal.onnx_nms, (boxes[None], scores[None, None], size, 0.5))
    classes = (rng.integers(80, size=size),) if name == "batched_nms" else ()
    return Call(getattr(foveal, name), (boxes, scores, *classes, 0.5))


def decode_detections(scale):
    head = scenes.yolo_head(np.random.default_rng(0), count(scale, 8000), 80, count(scale, 8400))
    return Call(foveal.decode_detections, (head, 0.25, 0.5))


def roi(name, scale, backward):
    shape = (1, 256, *sides(scale, 200, 304))
    image = (4 * shape[2], 4 * shape[3])
    sizes = (min(16, image[0]), min(112, image[0]))
    rois = scenes.rois(np.random.default_rng(0), count(scale, 1000), image, sizes)
    options = ((7, 7), 0.25, 2, False) if name == "roi_align" else ((7, 7), 0.25)
    if not backward:
        return Call(getattr(foveal, name), (noise(*shape), rois, *options))
    inputs = [noise(len(rois), 256, 7, 7), rois]
    if name == "roi_pool":
        # Of one channel, so that this leaves no scratch memory behind for the backward pass.
        _, argmax = _core.roi_pool_with_argmax(noise(1, 1, *shape[2:]), rois, *options, *FIRST)
        inputs.append(argmax.repeat(256, axis=1))
    return Call(getattr(_core, f"{name}_backward"), (*inputs, shape, *options, *FIRST))


def deform_conv2d(scale, backward):
    size = sides(scale, 64, 64)
    offset = noise(2, 18, *size) / 64 - 2
    arguments = noise(2, 64, *size), offset, noise(64, 64, 3, 3), None, 1, 1, 1, noise(2, 9, *size)
    if backward:
        return Call(_core.deform_conv2d_backward, (arguments[0], *arguments, *[True] * 5))
    return Call(foveal.deform_conv2d, arguments)


def deformable_attention(scale, backward):
    levels = np.array([sides(scale, 48 >> level, 64 >> level) for level in range(4)])
    pixels = int(levels.prod(1).sum())
    locations, weights = noise(1, pixels, 8, 4, 4, 2) / 255, noise(1, pixels, 8, 4, 4)
    arguments = noise(1, pixels, 8, 32), levels, locations, weights
    if backward:
        grad = noise(1, pixels, 256)
        return Call(_core.deformable_attention_backward, (grad, *arguments, *[True] * 3))
    return Call(foveal.deformable_attention, arguments)


def rotated_iou(scale):
    rng = np.random.default_rng(0)
    sizes = sides(scale, 2000, 2000)
    return Call(foveal.rotated_box_iou, tuple(scenes.rotated(rng, "scattered", n) for n in sizes))


def rotated_nms(kind, scale):
    rng, size = np.random.default_rng(0), count(scale, 30_000)
    boxes = scenes.rotated(rng, kind, size, 4096 * scale**0.5)
    return Call(foveal.rotated_nms, (boxes, rng.random(size, np.float32), 0.5), 240 * size)


def with_backward(name, workload, make):
    return {
        f"{name} {workload}": partial(make, backward=False),
        f"{name}_backward {workload}": partial(make, backward=True),
    }


# The operator's name and the size at scale 1, with what makes the call at a given scale.
CALLS: dict[str, Callable[[float], Call]] = {
    "probe_jpeg 3 MP": partial(jpeg, foveal.probe_jpeg),
    "decode_jpeg 3 MP": partial(jpeg, foveal.decode_jpeg),
    "decode_jpeg 3 MP progressive": partial(jpeg, foveal.decode_jpeg, progressive=True),
    "probe_image PNG": partial(png, foveal.probe_image),
    "decode_image PNG": partial(png, foveal.decode_image),
    "encode_jpeg 3 MP": encode,
    "load_batch 64 of 500x375": many_small_photos,
    "load_batch 4 of 3 MP": lambda scale: batch(4, sides(scale, 1500, 2000)),
    "contiguous 1080p HWC to CHW": lambda scale: Call(
        foveal.contiguous, (photo_pixels(scale).transpose(2, 0, 1),)
    ),
    "contiguous 4096x4096 transposed": lambda scale: Call(
        foveal.contiguous, (noise(*sides(scale, 4096, 4096)).T,)
    ),
    "strided_slice 1080p flipped": lambda scale: Call(
        partial(foveal.strided_slice, end_mask=3), (photo_pixels(scale), [0, -1], [0, 0], [1, -1])
    ),
    **with_backward("grid_sample", "1080p", partial(grid_sample, (1, 3, 1080, 1920))),
    **with_backward("grid_sample", "8x64x128x128", partial(grid_sample, (8, 64, 128, 128))),
    **with_backward(
        "grid_sample", "8x32x100x150 random", partial(grid_sample, (8, 32, 100, 150), points=10_000)
    ),
    **with_backward("grid_sample", "1x8x64x64x64", partial(grid_sample, (1, 8, 64, 64, 64))),
    **with_backward("affine_grid", "1080p", affine_grid),
    **with_backward("warp_affine", "1080p", partial(warp, "warp_affine")),
    **with_backward("warp_perspective", "1080p", partial(warp, "warp_perspective")),
    **with_backward("warp_flow", "1080p", partial(warp, "warp_flow")),
    "resize uint8 1080p to 224x224": shrink_bytes,
    **with_backward("resize", "8x64x64x64 doubled", enlarge_floats),
    "adjust 1080p sharpness": lambda scale: augment(foveal.adjust_sharpness, scale, 1.5),
    "normalize 1080p": lambda scale: augment(foveal.normalize, scale, 0.5, 0.25),
    "gaussian_blur 1080p as Pillow": lambda scale: augment(foveal.gaussian_blur, scale, 2),
    **with_backward("gaussian_blur", "1080p sampled", sampled_blur),
    "pillow_transform 1080p": lambda scale: augment(
        foveal.pillow_transform, scale, (0.97, 0.26, 0, -0.26, 0.97, 20)
    ),
    "nms 30,000 clustered": partial(suppression, "nms"),
    "nms 30,000 scattered": partial(suppression, "nms", is_scattered=True),
    "batched_nms 30,000 clustered": partial(suppression, "batched_nms"),
    "nms_padded 30,000 clustered": partial(suppression, "nms_padded"),
    "onnx_nms 30,000 clustered": partial(suppression, "onnx_nms"),
    "decode_detections 84x8400": decode_detections,
    **with_backward("roi_align", "1,000 rois", partial(roi, "roi_align")),
    **with_backward("roi_pool", "1,000 rois", partial(roi, "roi_pool")),
    **with_backward("deform_conv2d", "2x64x64x64", deform_conv2d),
    **with_backward("deformable_attention", "4,080 queries", deformable_attention),
    "rotated_box_iou 2,000 by 2,000": rotated_iou,
    "rotated_nms 30,000 clustered": partial(rotated_nms, "clustered"),
    "rotated_nms 30,000 scattered": partial(rotated_nms, "scattered"),
}
