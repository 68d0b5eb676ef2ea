"""Holds every operator's shape function to the results of real calls."""

import io
import itertools

import numpy as np
import pytest

import foveal
from foveal import Spec, _core
from foveal._augmentation import ADJUSTMENTS
from support.slices import contains, hull, shapes_within

LAYOUTS = ["channels_first", "channels_last"]


class Draw:
    def __init__(self, rng):
        self.rng = rng

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def sizes(self, count, least=1):
        return tuple(self.rng.integers(least, 5, count).tolist())

    def array(self, *shape, dtype="float32"):
        return np.array(self.rng.random(shape) * (1 if dtype.startswith("float") else 3), dtype)

    def boxes(self, *shape):
        return np.sort(self.array(*shape, 2, 2), axis=-2).reshape(*shape, 4)

    def image(self, rank, dtypes=("float32", "float64", "float16", "uint8")):
        """An image, its batch size, and the arguments that say how to read and write it."""
        layouts = {"layout": self.one(*LAYOUTS), "output_layout": self.one(None, *LAYOUTS)}
        (batch, channels), spatial = self.sizes(2, least=0), self.sizes(rank)
        shape = (channels, *spatial) if layouts["layout"] == LAYOUTS[0] else (*spatial, channels)
        return self.array(batch, *shape, dtype=self.one(*dtypes)), batch, layouts

    def jpeg(self):
        image = pytest.importorskip("PIL.Image").new(self.one("RGB", "L", "CMYK"), self.sizes(2))
        image.save(file := io.BytesIO(), "JPEG")
        return np.frombuffer(file.getvalue(), np.uint8)


def contiguous(draw):
    return [draw.array(*draw.sizes(draw.one(0, 1, 3), 0), dtype=draw.one("int8", "float64"))], {}


def strided_slice(draw):
    masks = {"new_axis_mask": draw.one(0, 1), "shrink_axis_mask": draw.one(0, 2)}
    return [draw.array(*draw.sizes(3)), [draw.one(1, -3), 0], [3, 2], [draw.one(2, -1), 1]], masks


def grid_sample(draw):
    rank = draw.one(2, 3)
    image, batch, layouts = draw.image(rank)
    return [image, draw.array(batch, *draw.sizes(rank, 0), rank)], layouts


def affine_grid(draw):
    rank = draw.one(2, 3)
    size = draw.sizes(rank + 2)
    return [draw.array(size[0], rank, rank + 1, dtype=draw.one("float32", "float64")), size], {}


def warp(draw, rank, rows):
    image, batch, layouts = draw.image(rank)
    matrix = np.tile(np.eye(rows, rank + 1), draw.one((), (batch, 1, 1)))
    return [image, matrix, draw.sizes(rank)], layouts


def warp_affine(draw):
    rank = draw.one(2, 3)
    return warp(draw, rank, rank)


def warp_perspective(draw):
    return warp(draw, 2, 3)


def warp_flow(draw):
    rank = draw.one(2, 3)
    image, batch, layouts = draw.image(rank)
    spatial = image.shape[2:] if layouts["layout"] == LAYOUTS[0] else image.shape[1:-1]
    return [image, draw.array(batch, *spatial, rank)], layouts


def resize(draw):
    image, _, layouts = draw.image(2)
    return [image, draw.sizes(2)], layouts


def roi_align(draw):
    image, batch, layouts = draw.image(2, ["float32"])
    count = draw.one(0, 1, 3) if batch else 0
    boxes = np.concatenate([np.zeros((count, 1), "float32"), draw.boxes(count)], axis=1)
    return [image, boxes, draw.one(2, draw.sizes(2))], layouts


def nms(draw):
    count = draw.one(0, 1, 6)
    limits = {"max_output": draw.one(None, 0, 2), "score_threshold": draw.one(None, 0.5, 2)}
    return [draw.boxes(count), draw.array(count), draw.one(0, 0.3, 1)], limits


def batched_nms(draw):
    (boxes, scores, threshold), limits = nms(draw)
    return [boxes, scores, draw.array(len(scores), dtype="int64"), threshold], limits


def rotated_nms(draw):
    (_, scores, threshold), limits = nms(draw)
    return [draw.array(len(scores), 5), scores, threshold], limits


def rotated_box_iou(draw):
    dtypes = "float16", "float32", "float64"
    return [draw.array(count, 5, dtype=draw.one(*dtypes)) for count in draw.sizes(2, 0)], {}


def deform_conv2d(draw):
    kernel, size, stride, dilation = (np.array(draw.sizes(2)) for _ in range(4))
    padding = draw.one(0, 1) * (kernel > 2)
    sides = (size - 1) * stride + draw.one(0, 1) * (stride - 1) + dilation * (kernel - 1) + 1
    (batch, outputs), groups = draw.sizes(2, 0), draw.one(1, 2)
    input = draw.array(batch, 6, *(sides - 2 * padding))
    offset = draw.array(batch, 2 * draw.one(1, 3) * kernel.prod(), *size)
    weight = draw.array(outputs * groups, 6 // groups, *kernel)
    bias = draw.one(None, draw.array(len(weight)))
    pairs = (pair.tolist() for pair in (stride, padding, dilation))
    return [input, offset, weight, bias, *pairs, draw.one(None, offset[:, ::2])], {}


def deformable_attention(draw):
    batch, queries, heads, channels, levels, points = draw.sizes(6, 0)
    shapes = draw.array(levels, 2, dtype="int64")
    value = draw.array(batch, shapes.prod(1).sum(), heads, channels)
    weights = draw.array(batch, queries, heads, levels, points)
    return [value, shapes, draw.array(*weights.shape, 2), weights], {}


def onnx_nms(draw):
    batch, classes, count = draw.sizes(3, 0)
    scores = draw.array(batch, classes, count) * draw.one(1, 1, np.nan)
    return [draw.boxes(batch, count), scores, draw.one(0, 2, 9), draw.one(0, 1)], {}


def decode_detections(draw):
    head = draw.array(draw.one(1, 2), 4 + draw.one(1, 3), draw.one(0, 1, 5))
    options = {"max_output": draw.one(2, 300), "multi_label": draw.one(False, True)}
    return [head, draw.one(0, 0.7), draw.one(0.1, 1)], options


def decode_jpeg(draw):
    options = {
        "color": draw.one("rgb", "gray", "unchanged"),
        "region": draw.one(None, (0, 0, 1, 1)),
    }
    return [draw.jpeg()], options


def load_batch(draw):
    options = {"color": draw.one("rgb", "gray"), "dtype": draw.one("uint8", "float32")}
    sources = [draw.jpeg() for _ in range(draw.one(0, 1, 2))]
    return [sources, draw.sizes(2)], {**options, "output_layout": draw.one(*LAYOUTS)}


def augmented(draw, channels, volumes=False):
    """A batch, its layouts, and how many values a parameter for its images has."""
    count, sizes = draw.one(0, 1, 3), draw.sizes(draw.one(2, 3) if volumes else 2)
    layout = draw.one(*LAYOUTS)
    shape = (count, channels, *sizes) if layout == "channels_first" else (count, *sizes, channels)
    layouts = {"layout": layout, "output_layout": draw.one(None, *LAYOUTS)}
    return draw.array(*shape, dtype="uint8"), layouts, draw.one(1, count)


def adjust_hue(draw):
    image, layouts, count = augmented(draw, draw.one(1, 3))
    return [image, np.zeros(count)], layouts


def to_grayscale(draw):
    image, layouts, _ = augmented(draw, draw.one(1, 3))
    return [image], layouts


def normalize(draw):
    channels = draw.one(0, 1, 4)
    image, layouts, _ = augmented(draw, channels, volumes=True)
    return [image, draw.array(draw.one(1, channels)), 0.5], {"dtype": "float16", **layouts}


def gaussian_blur(draw):
    kernel_size = draw.one(None, 3)
    image, layouts, count = augmented(draw, draw.one(0, 2), volumes=bool(kernel_size))
    return [image, draw.array(count)], {"kernel_size": kernel_size, **layouts}


def pillow_transform(draw):
    image, layouts, count = augmented(draw, draw.one(0, 2, 3))
    return [image, draw.array(count, draw.one(6, 8)), draw.one(None, draw.sizes(2, 0))], layouts


CALLS = {
    call.__name__: call
    for call in (
        *(contiguous, strided_slice, grid_sample, affine_grid, warp_affine, warp_perspective),
        *(warp_flow, resize, roi_align, nms, batched_nms, onnx_nms, decode_detections),
        *(rotated_nms, rotated_box_iou, deform_conv2d, deformable_attention),
        *(decode_jpeg, load_batch, normalize, gaussian_blur, pillow_transform),
    )
} | {"decode_image": decode_jpeg, "roi_pool": roi_align, "nms_padded": nms}
CALLS |= {name: adjust_hue if takes else to_grayscale for name, takes in ADJUSTMENTS.items()}
DECODERS = {"decode_jpeg", "decode_image"}
DEPENDS_ON_DATA = {"rotated_nms", "nms", "batched_nms", "onnx_nms", "decode_detections", *DECODERS}


def results_of(name, arguments, options):
    result = getattr(foveal, name)(*arguments, **options)
    if name == "nms_padded":
        return result[:1]
    return result if isinstance(result, list) else [getattr(result, "images", result)]


def specs_of(arguments, describe=lambda shape: shape):
    return [Spec(describe(a.shape), a.dtype) if isinstance(a, np.ndarray) else a for a in arguments]


def test_the_classes_of_nms_padded_take_part():
    def infer(classes):
        return foveal.infer("nms_padded", Spec((None, 4)), Spec(((2, 9),)), 0.5, classes=classes)

    assert infer(Spec(((5, 20),), "int64")).shape == ((5, 9),)
    with pytest.raises(foveal.InvalidArgument, match=r"^nms_padded: .*boxes and classes"):
        infer(Spec((10,), "int64"))
    with pytest.raises(foveal.UnsupportedType, match=r"^nms_padded: classes"):
        infer(Spec((5,), "complex64"))


def test_every_shape_function_is_covered():
    assert set(CALLS) - set(ADJUSTMENTS) == {
        n for n in dir(_core.shape_functions) if n[0] != "_" and hasattr(foveal, n)
    }


@pytest.mark.parametrize("name", CALLS)
def test_real_results_lie_inside_ever_wider_answers(rng, name):
    draw = Draw(rng)

    def widen(shape):
        huge = 2**62
        return [draw.one(n, n, None, (max(n - 2, 0), n + 1), (n, None), (n, huge)) for n in shape]

    for _ in range(100):
        arguments, options = CALLS[name](draw)
        exact = foveal.infer(name, *specs_of(arguments), **options)
        wide = foveal.infer(name, *specs_of(arguments, widen), **options)
        rankless = specs_of(arguments, lambda shape: draw.one(None, widen(shape)))
        vague = foveal.infer(name, *rankless, **options)
        assert len(wide.shape) == len(exact.shape)
        for result in results_of(name, arguments, options):
            for spec in (exact, wide, vague):
                assert contains(spec, result.shape), (spec, result.shape, options)
                assert spec.dtype == result.dtype.name
            assert name in DEPENDS_ON_DATA or exact.shape == result.shape


@pytest.mark.parametrize("name", sorted(set(CALLS) - {*DECODERS, "load_batch"}))
def test_a_shape_function_refuses_the_shapes_that_a_call_refuses(rng, name):
    draw = Draw(rng)

    def refusal(call, *arguments, **options):
        try:
            call(*arguments, **options)
        except foveal.Error as error:
            return type(error), str(error)

    for _ in range(150):
        arguments, options = CALLS[name](draw)
        which = draw.one(*(i for i, a in enumerate(arguments) if isinstance(a, np.ndarray)))
        array = arguments[which]
        axis = rng.integers(array.ndim + 1)
        shape = *array.shape[:axis], *draw.sizes(draw.one(0, 1, 1), 0), *array.shape[axis + 1 :]
        arguments[which] = np.zeros(shape, array.dtype)
        by_call = refusal(getattr(foveal, name), *arguments, **options)
        by_infer = refusal(foveal.infer, name, *specs_of(arguments), **options)
        # A call also reads the elements, and may refuse a singular matrix or a batch index.
        reads_data = by_infer is None and name.startswith(("warp_", "roi_", "deformable_"))
        assert by_call == by_infer or (reads_data and "shape " not in by_call[1])


def test_grid_sample_bounds_are_the_tightest(rng):
    def real_shapes(image_bounds, grid_bounds, layouts):
        for shapes in itertools.product(shapes_within(image_bounds), shapes_within(grid_bounds)):
            try:
                yield foveal.grid_sample(*(np.zeros(s, "f4") for s in shapes), **layouts).shape
            except foveal.InvalidArgument:
                continue

    draw = Draw(rng)
    ranges = (0, 0), (0, 1), (1, 1), (1, 1), (1, 2), (2, 2), (2, 2), (2, 3), (3, 3)
    for _ in range(250):
        rank = draw.one(4, 4, 5)
        bounds = [[draw.one(*ranges) for _ in range(rank)] for _ in range(2)]
        layouts = {"layout": draw.one(*LAYOUTS), "output_layout": draw.one(*LAYOUTS)}
        if real := list(real_shapes(*bounds, layouts)):
            assert foveal.infer("grid_sample", *map(Spec, bounds), **layouts).bounds == hull(real)
        else:
            with pytest.raises(foveal.InvalidArgument):
                foveal.infer("grid_sample", *map(Spec, bounds), **layouts)


@pytest.mark.parametrize(
    ("image", "grid", "layout", "expected"),
    [
        ([(2, 4), 3, 8, 8], [(3, 8), 5, 5, 2], "channels_first", ((3, 4), 3, 5, 5)),
        (None, [1, 5, 5, 2], "channels_first", (1, None, 5, 5)),
        ([1, 4, 5, 6, 3], [1, 2, 2, 2, 3], "channels_last", (1, 3, 2, 2, 2)),
        ([(1, 2), 3, 8, 8], [(5, 8), 5, 5, 2], "channels_first", None),
        ([1, 3, 8, 8], [1, 5, 5, 0], "channels_first", None),
        ([1, 3, 0, 8], [1, 5, 5, 2], "channels_first", None),
    ],
)
def test_grid_sample_examples(image, grid, layout, expected):
    layouts = {"layout": layout, "output_layout": "channels_first"}
    if expected is not None:
        assert foveal.infer("grid_sample", Spec(image), Spec(grid), **layouts).shape == expected
        return
    with pytest.raises(foveal.InvalidArgument, match=r"^grid_sample: "):
        foveal.infer("grid_sample", Spec(image), Spec(grid), **layouts)
