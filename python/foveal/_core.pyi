# The extension, python/bindings. tests/python/project/test_signatures.py holds this file to it.
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import Any, Literal, TypeAlias, type_check_only

from foveal._arrays import Array, Layout, Numbers
from foveal._errors import Error
from foveal._jpeg import Color, Source
from foveal._layout import SliceArguments
from foveal._pillow import PassOrder
from foveal._pillow.recipe import Recipe
from foveal._resize import ResizeMode
from foveal._runtime import BuildInfo
from foveal._sampling import Mode, Padding
from foveal._spec import Spec

_Indices: TypeAlias = Sequence[int] | Array
_Gradients: TypeAlias = tuple[Array | None, Array | None]

# The build

VERSION: str
CUDA_DIGEST: str
MAX_RANK: int

@type_check_only
class _ShapeFunctions:
    """Each takes the parameters of the function of its name, with a Spec for any array."""

    def __getattr__(self, name: str) -> Callable[..., Spec]: ...

shape_functions: _ShapeFunctions

class DeviceArray:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> str: ...
    def __dlpack__(self, **options: Any) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def link(**objects: Callable[..., Any]) -> None: ...
def build_info() -> BuildInfo: ...
def operators() -> list[dict[str, Any]]: ...
def get_num_threads() -> int: ...
def set_num_threads(n: int) -> None: ...
def simd_targets() -> list[str]: ...
def set_simd_target(name: str) -> None: ...

# Files

def count_pixels(source: Array) -> int: ...
def detect_format(source: Source) -> str: ...
def check_image(source: Source, max_pixels: int, strict: bool) -> str: ...
def probe_jpeg(source: Source) -> tuple[Any, ...]: ...
def decode_jpeg(
    source: Source,
    color: Color,
    apply_orientation: bool,
    region: Sequence[int] | None,
    allow_truncated: bool,
    max_pixels: int,
) -> Array: ...
def probe_image(source: Source) -> tuple[Any, ...]: ...
def decode_image(
    source: Source,
    color: Color | Literal["rgba"],
    apply_orientation: bool,
    region: Sequence[int] | None,
    allow_truncated: bool,
    max_pixels: int,
) -> Array: ...
def decode_image_strictly(
    source: Source,
    color: Color | Literal["rgba"],
    apply_orientation: bool,
    region: Sequence[int] | None,
    allow_truncated: bool,
    max_pixels: int,
) -> Array: ...
def encode_jpeg(
    image: Array, quality: int, subsampling: str, progressive: bool, optimize: bool
) -> bytes: ...
def load_batch(
    sources: Iterable[Any],
    size: int | Sequence[int],
    crops: Array | None,
    resize_shorter: int | None,
    letterbox: bool,
    fill: int | Sequence[int],
    flips: Array | None,
    color: Color,
    interpolation: ResizeMode | int | Enum,
    mean: float | Sequence[float] | None,
    std: float | Sequence[float] | None,
    dtype: Any,
    output_layout: Layout,
    apply_orientation: bool,
    allow_truncated: bool,
    max_pixels: int,
    fast: bool,
    on_error: Literal["raise", "record"],
    pass_order: PassOrder | None,
    scaling: Literal["divide", "multiply"],
    strict: bool,
    out: Array | None,
) -> tuple[Array, Array, dict[int, Error]]: ...

# Copies

def contiguous(x: Array, out: Array | None) -> Array: ...
def plan_copy(x: Array) -> tuple[tuple[int, ...], tuple[int, ...], int, str]: ...
def strided_slice(
    x: Array,
    begin: _Indices,
    end: _Indices,
    strides: _Indices | None,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
    out: Array | None,
) -> Array: ...
def write_strided_slice(
    x: Array,
    begin: _Indices,
    end: _Indices,
    strides: _Indices | None,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
    out: Array,
) -> None: ...
def match_strided_slice(
    base_shape: Sequence[int], shape: Sequence[int], strides: Sequence[int], offset: int
) -> SliceArguments | None: ...

# Sampling and resizing

def grid_sample(
    input: Array,
    grid: Array,
    mode: Mode,
    padding_mode: Padding,
    align_corners: bool,
    coordinates: Literal["normalized", "pixel"],
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def grid_sample_backward(
    grad_output: Array,
    input: Array,
    grid: Array,
    mode: Mode,
    padding_mode: Padding,
    align_corners: bool,
    coordinates: Literal["normalized", "pixel"],
    layout: Layout,
    output_layout: Layout | None,
    input_grad: bool,
    grid_grad: bool,
    deterministic: bool,
) -> _Gradients: ...
def warp_affine(
    input: Array,
    matrix: Array,
    size: Sequence[int],
    mode: Mode,
    padding_mode: Padding,
    inverse: bool,
    fill: Numbers,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def warp_affine_backward(
    grad_output: Array,
    input: Array,
    matrix: Array,
    size: Sequence[int],
    mode: Mode,
    padding_mode: Padding,
    inverse: bool,
    fill: Numbers,
    layout: Layout,
    output_layout: Layout | None,
    input_grad: bool,
    matrix_grad: bool,
    deterministic: bool,
) -> _Gradients: ...
def warp_perspective(
    input: Array,
    matrix: Array,
    size: Sequence[int],
    mode: Mode,
    padding_mode: Padding,
    inverse: bool,
    fill: Numbers,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def warp_perspective_backward(
    grad_output: Array,
    input: Array,
    matrix: Array,
    size: Sequence[int],
    mode: Mode,
    padding_mode: Padding,
    inverse: bool,
    fill: Numbers,
    layout: Layout,
    output_layout: Layout | None,
    input_grad: bool,
    matrix_grad: bool,
    deterministic: bool,
) -> _Gradients: ...
def warp_flow(
    input: Array,
    flow: Array,
    mode: Mode,
    padding_mode: Padding,
    fill: Numbers,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def warp_flow_backward(
    grad_output: Array,
    input: Array,
    flow: Array,
    mode: Mode,
    padding_mode: Padding,
    fill: Numbers,
    layout: Layout,
    output_layout: Layout | None,
    input_grad: bool,
    flow_grad: bool,
    deterministic: bool,
) -> _Gradients: ...
def affine_grid(theta: Array, size: Sequence[int], align_corners: bool) -> Array: ...
def affine_grid_backward(grad_grid: Array, size: Sequence[int], align_corners: bool) -> Array: ...
def resize(
    input: Array,
    size: Sequence[int],
    mode: ResizeMode,
    antialias: bool,
    layout: Layout,
    output_layout: Layout | None,
    pass_order: PassOrder | None,
    align_corners: bool,
    out: Array | None,
) -> Array: ...
def resize_backward(
    grad: Array,
    size: Sequence[int],
    mode: ResizeMode,
    antialias: bool,
    layout: Layout,
    output_layout: Layout | None,
    pass_order: PassOrder | None,
    align_corners: bool,
    out: Array | None,
) -> Array: ...

# Augmentation

def adjust(
    input: Array,
    adjustment: str,
    parameter: Numbers | None,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def normalize(
    input: Array,
    mean: Numbers,
    std: Numbers,
    dtype: Any,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def gaussian_blur(
    input: Array,
    sigma: Numbers,
    kernel_size: int | Sequence[int] | None,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def gaussian_blur_backward(
    grad: Array,
    sigma: Numbers,
    kernel_size: int | Sequence[int] | None,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def pillow_transform(
    input: Array,
    coefficients: Numbers,
    size: Sequence[int] | None,
    mode: Mode,
    fill: Numbers | None,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...

# Detection

def nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    max_output: int | None,
    score_threshold: float | None,
) -> Array: ...
def batched_nms(
    boxes: Array,
    scores: Array,
    classes: Array,
    iou_threshold: float,
    max_output: int | None,
    score_threshold: float | None,
) -> Array: ...
def nms_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    classes: Array | None,
    max_output: int | None,
    score_threshold: float | None,
) -> tuple[Array, Array]: ...
def rotated_box_iou(first: Array, second: Array) -> Array: ...
def rotated_nms(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    classes: Array | None,
    max_output: int | None,
    score_threshold: float | None,
) -> Array: ...
def deform_conv2d(
    input: Array,
    offset: Array,
    weight: Array,
    bias: Array | None,
    stride: int | Sequence[int],
    padding: int | Sequence[int],
    dilation: int | Sequence[int],
    mask: Array | None,
) -> Array: ...
def deform_conv2d_backward(
    grad_output: Array,
    input: Array,
    offset: Array,
    weight: Array,
    bias: Array | None,
    stride: int | Sequence[int],
    padding: int | Sequence[int],
    dilation: int | Sequence[int],
    mask: Array | None,
    input_grad: bool,
    offset_grad: bool,
    weight_grad: bool,
    bias_grad: bool,
    mask_grad: bool,
) -> tuple[Array | None, ...]: ...
def deformable_attention(
    value: Array, level_shapes: Array, locations: Array, weights: Array
) -> Array: ...
def deformable_attention_backward(
    grad_output: Array,
    value: Array,
    level_shapes: Array,
    locations: Array,
    weights: Array,
    value_grad: bool,
    locations_grad: bool,
    weights_grad: bool,
) -> tuple[Array | None, ...]: ...
def onnx_nms(
    boxes: Array,
    scores: Array,
    max_output_per_class: int,
    iou_threshold: float,
    score_threshold: float | None,
    center_point_box: bool,
) -> Array: ...
def decode_detections(
    predictions: Array,
    score_threshold: float,
    iou_threshold: float,
    max_output: int | None,
    multi_label: bool,
    class_agnostic: bool,
) -> list[Array]: ...
def roi_align(
    input: Array,
    boxes: Array,
    output_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def roi_align_backward(
    grad: Array,
    boxes: Array,
    input_shape: Sequence[int],
    output_size: int | Sequence[int],
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
    layout: Layout,
    output_layout: Layout | None,
) -> Array: ...
def roi_pool(
    input: Array,
    boxes: Array,
    output_size: int | Sequence[int],
    spatial_scale: float,
    layout: Layout,
    output_layout: Layout | None,
    out: Array | None,
) -> Array: ...
def roi_pool_with_argmax(
    input: Array,
    boxes: Array,
    output_size: int | Sequence[int],
    spatial_scale: float,
    layout: Layout,
    output_layout: Layout | None,
) -> tuple[Array, Array]: ...
def roi_pool_backward(
    grad: Array,
    boxes: Array,
    argmax: Array,
    input_shape: Sequence[int],
    output_size: int | Sequence[int],
    spatial_scale: float,
    layout: Layout,
    output_layout: Layout | None,
) -> Array: ...

# For foveal.torch

def use_torch_threads() -> bool: ...
def may_start_torch_threads() -> bool: ...
def watch_copy_methods(
    tensor_type: type, functions: object, gate: object, settings: object, fewest_elements: int
) -> bool: ...
def unwatch_copy_methods() -> None: ...
def is_bounded(values: Array, limit: float) -> bool: ...
def screen_rois(rois: Array, batch_size: int) -> tuple[int, int, int]: ...
def copy_into_new(x: Array, out: Array) -> None: ...
def upsample_like_torch(
    input: Array,
    filter: str,
    antialias: bool,
    align_corners: bool,
    scales: Sequence[float | None],
    is_backward: bool,
    order: str,
    out: Array,
) -> bool | None: ...
def affine_grid_like_torch(
    theta: Array, align_corners: bool, summation: str, out: Array
) -> None: ...
def warp_grid_like_torchvision(
    matrix: Sequence[float], input_size: Sequence[int], summation: str, out: Array
) -> None: ...
def warp_like_torchvision(
    input: Array,
    grid: Array,
    is_nearest: bool,
    fill: Sequence[float] | None,
    transforms: str,
    out: Array,
) -> bool: ...
def normalize_like_torchvision(
    input: Array, mean: Sequence[float], std: Sequence[float], out: Array
) -> bool: ...
def convert_like_torchvision(input: Array, rescaling: str, out: Array) -> bool: ...
def adjust_like_torchvision(
    input: Array, adjustment: str, factor: float, levels: Array | None, transforms: str, out: Array
) -> bool: ...
def tone_like_torchvision(
    input: Array, toning: str, threshold: float, transforms: str, out: Array
) -> bool: ...
def round_blur_like_torchvision(
    input: Array, blurred: Array, kernel: Array, out: Array
) -> None: ...

# For the hooks on Pillow

def adjust_core(core: Any, adjustment: str, parameter: float, result: Any) -> Any: ...
def blend_cores(first: Any, second: Any, alpha: float, result: Any) -> Any: ...
def blur_core(core: Any, radii: Sequence[float], is_gaussian: bool, result: Any) -> Any: ...
def convert_core(core: Any, conversion: str, result: Any) -> Any: ...
def count_core(core: Any) -> list[int]: ...
def filter_core(
    core: Any, size: int, scale: float, offset: float, weights: Sequence[float], result: Any
) -> Any: ...
def mean_of_core(core: Any) -> int: ...
def point_core(core: Any, table: Sequence[float], result: Any) -> Any: ...
def transform_core(
    core: Any, coefficients: Sequence[float], mode: str, fill: Any, result: Any
) -> Any: ...
def render_image(recipe: Recipe, core: Any) -> Any: ...
def render_bytes(recipe: Recipe) -> bytes: ...
def render_tensor(recipe: Recipe, scaled: bool) -> Array: ...
def decode_png_stream(stream: bytes, layout: tuple[int, int, int, int, bool], core: Any) -> Any: ...
def judge_jpeg(data: bytes) -> tuple[int, bool, int, int, int]: ...
