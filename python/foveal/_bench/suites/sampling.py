"""grid_sample and the warps against torch, OpenCV and ONNX Runtime."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import foveal
from foveal import _core
from foveal._arrays import Layout
from foveal._bench.workload import Case, Peer, Settings, Target, Workload, peer_module, within
from foveal._sampling import Mode, Padding

Floats: TypeAlias = NDArray[np.float32]
Shape: TypeAlias = tuple[int, ...]
GridMaker: TypeAlias = Callable[[Shape], Floats]

_FULL_HD = (1, 3, 1080, 1920)
_FEATURES = (8, 64, 128, 128)
_FLOW_FEATURES = (4, 48, 96, 160)
_ATTENTION = (8, 32, 100, 150)
_VOLUME = (1, 1, 128, 128, 128)
_FEATURE_VOLUME = (1, 8, 64, 64, 64)
_CORRELATIONS = (7040, 1, 27, 64)


def workloads(settings: Settings) -> Iterator[Workload]:
    def row(name: str, prepare: Callable[..., Case], *arguments: Any, **options: Any) -> Workload:
        return Workload(name, partial(prepare, settings, *arguments, **options))

    for name, shape, grid, forward, backward in [
        ("1x3x1080x1920 flow", _FULL_HD, _flow_grid, 3, 2.5),
        ("1x3x1080x1920 rotation", _FULL_HD, _rotation_grid, 2.5, None),
        ("8x64x128x128 flow", _FEATURES, _flow_grid, 5, 7),
        ("8x32x100x150 random", _ATTENTION, _random_grid, 5, 4),
        ("1x1x128x128x128 flow", _VOLUME, _flow_grid, 7, 4),
        ("1x8x64x64x64 flow", _FEATURE_VOLUME, _flow_grid, 7, 4),
    ]:
        yield row(f"grid_sample {name}", _forward, shape, grid, forward)
        if backward:
            yield row(f"grid_sample backward {name}", _backward, shape, grid, backward)
    yield row("grid_sample 4x48x96x160 flow", _forward, _FLOW_FEATURES, _flow_grid, 6)
    yield row("grid_sample 4x48x96x160 flow, with backward", _step, _FLOW_FEATURES, _flow_grid, 6)
    for name, result in [("channels-last", "channels_last"), ("channels-last to planes", None)]:
        name = f"grid_sample 8x64x128x128 flow {name}"
        yield row(
            name, _forward, _FEATURES, _flow_grid, 5, channels_last=True, output_layout=result
        )
    for option, target in [
        ({"mode": "nearest"}, 2),
        ({"mode": "bicubic"}, 3.3),
        ({"padding": "border"}, 3),
        ({"padding": "reflection"}, 2.5),
    ]:
        name = "grid_sample 1x3x1080x1920 flow " + "".join(option.values())
        yield row(name, _forward, _FULL_HD, _flow_grid, target, **option)
    yield row("grid_sample 7040x1x27x64 windows", _forward, _CORRELATIONS, _window_grid, 1.3)
    yield row("grid_sample uint8 1080x1920x3 flow", _remap)
    yield row("warp_affine uint8 1080x1920x3", _warp_photo)
    yield row("warp_affine 1x1x128x128x128", _warp_volume)


def _noise(shape: Shape, seed: int = 0) -> Floats:
    return np.random.default_rng(seed).random(shape, np.float32)


def _pixels(size: Shape) -> NDArray[np.float64]:
    """Each pixel's own (x, y[, z])."""
    return np.stack(list(np.indices(size, np.float64))[::-1], axis=-1)


def _normalized(positions: NDArray[np.float64], size: Shape) -> Floats:
    return np.asarray((2 * positions + 1) / np.array(size[::-1]) - 1, np.float32)


def _flow_positions(batch: int, size: Shape) -> NDArray[np.float64]:
    """Pixels moved by up to 10 along each axis, in waves of about one and a half to the image."""
    rng = np.random.default_rng(1)
    dims = len(size)
    pixels = _pixels(size)
    waves = rng.uniform(0.5, 1.5, (batch, dims, dims)) * 2 * np.pi / np.array(size[::-1])[:, None]
    phases = rng.uniform(0, 2 * np.pi, (batch, dims))
    moved = [pixels + 10 * np.sin(pixels @ w + p) for w, p in zip(waves, phases, strict=True)]
    return np.stack(moved)


def _flow_grid(shape: Shape) -> Floats:
    return _normalized(_flow_positions(shape[0], shape[2:]), shape[2:])


def _rotation(size: Shape) -> NDArray[np.float64]:
    """The matrix that turns an image by 15 degrees about its centre."""
    cos, sin = np.cos(np.radians(15)), np.sin(np.radians(15))
    linear = np.array([[cos, sin], [-sin, cos]])
    centre = (np.array(size[::-1]) - 1) / 2
    return np.column_stack([linear, centre - linear @ centre])


def _rotation_grid(shape: Shape) -> Floats:
    matrix = _rotation(shape[2:])
    return _normalized(_pixels(shape[2:]) @ matrix[:, :2].T + matrix[:, 2], shape[2:])[None]


def _random_grid(shape: Shape) -> Floats:
    return 2 * _noise((shape[0], 10000, 4, 2), seed=1) - 1


def _window_grid(shape: Shape) -> Floats:
    """9x9 pixels anywhere in each image, as RAFT looks them up."""
    centres = _noise((shape[0], 1, 1, 2), seed=1) * shape[:1:-1]
    return _normalized(centres + _pixels((9, 9)) - 4, shape[2:])


def _forward(
    settings: Settings,
    shape: Shape,
    make_grid: GridMaker,
    target: float,
    mode: Mode = "bilinear",
    padding: Padding = "zeros",
    channels_last: bool = False,
    output_layout: Layout | None = None,
) -> Case:
    image, grid = _noise(shape), make_grid(shape)
    if channels_last:
        image = np.moveaxis(np.moveaxis(image, 1, -1).copy(), -1, 1)
    # Peers round positions in their own ways, by up to a thousandth of a pixel.
    agrees = within(2e-3) if mode != "nearest" else _mostly_equal
    if output_layout == "channels_last":
        agrees = partial(_as_planes, agrees)
    peers = []
    if torch := peer_module("torch", settings):
        tensors = torch.from_numpy(image), torch.from_numpy(grid)
        call = partial(torch.nn.functional.grid_sample, *tensors, mode, padding, False)
        peers.append(Peer("torch", call, agrees))
    if not channels_last and (run := _onnx_runtime(settings, mode, padding)):
        peers.append(Peer("onnxruntime", partial(run, image, grid), agrees))
    if shape == _FULL_HD and (cv2 := peer_module("cv2", settings)):
        peers.append(Peer("opencv", _remap_planes(cv2, image, grid, mode, padding), _near_opencv))
    result_bytes = grid[..., 0].nbytes * shape[1]
    return Case(
        partial(foveal.grid_sample, image, grid, mode, padding, output_layout=output_layout),
        peers,
        [Target(target, ("torch",))],
        moved_bytes=min(image.nbytes, 4 * result_bytes) + grid.nbytes + result_bytes,
    )


def _as_planes(agrees: Callable[[Any, Any], bool], ours: Any, theirs: Any) -> bool:
    return agrees(np.moveaxis(ours, -1, 1), theirs)


def _mostly_equal(ours: Any, theirs: Any) -> bool:
    """For nearest, where a position that is rounded otherwise may pick the next pixel."""
    return bool(np.mean(ours != np.asarray(theirs)) < 1e-3)


def _near_opencv(ours: Any, theirs: Any) -> bool:
    """Some of OpenCV's kernels round positions to 1/32 of a pixel, which shows on noise."""
    error = np.abs(np.subtract(ours[0], theirs, dtype=np.float32))
    return bool(error.mean() < 0.01 * ours.max())


def _onnx_runtime(
    settings: Settings, mode: Mode, padding: Padding
) -> Callable[[Floats, Floats], Any] | None:
    onnx, runtime = peer_module("onnx", settings), peer_module("onnxruntime", settings)
    if not (onnx and runtime):
        return None
    helper = onnx.helper
    node = helper.make_node(
        "GridSample", ["x", "grid"], ["y"], mode=mode.removeprefix("bi"), padding_mode=padding
    )
    x, grid, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
        for name in ("x", "grid", "y")
    )
    model = helper.make_model(
        helper.make_graph([node], "grid_sample", [x, grid], [y]),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
    )
    options = runtime.SessionOptions()
    options.intra_op_num_threads = settings.threads
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda image, positions: session.run(None, {"x": image, "grid": positions})[0]


def _remap_planes(
    cv2: Any, image: Floats, grid: Floats, mode: Mode, padding: Padding
) -> Callable[[], Any]:
    """OpenCV on its own terms: interleaved channels, and positions already in pixels."""
    interleaved = np.ascontiguousarray(image[0].transpose(1, 2, 0))
    size = np.array(image.shape[:1:-1], np.float32)
    positions = ((grid[0] + 1) * size - 1) / 2
    flags = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}
    borders = {
        "zeros": cv2.BORDER_CONSTANT,
        "border": cv2.BORDER_REPLICATE,
        "reflection": cv2.BORDER_REFLECT,
    }
    call = partial(
        cv2.remap, interleaved, positions, None, flags[mode], borderMode=borders[padding]
    )
    return lambda: call().transpose(2, 0, 1)


def _backward(settings: Settings, shape: Shape, make_grid: GridMaker, target: float) -> Case:
    image, grid = _noise(shape), make_grid(shape)
    arrays = _noise((*shape[:2], *grid.shape[1:-1]), seed=2), image, grid

    def agrees(ours: Any, theirs: Any) -> bool:
        # The grid's gradient jumps where a position is rounded across a pixel's centre.
        return all(
            np.mean(np.abs(a - b.numpy()) > 1e-3 * np.abs(a).max()) < 1e-3
            for a, b in zip(ours, theirs, strict=True)
        )

    peers = []
    if torch := peer_module("torch", settings):
        kernel = getattr(torch.ops.aten, f"grid_sampler_{len(shape) - 2}d_backward")
        call = partial(kernel, *map(torch.from_numpy, arrays), 0, 0, False, [True, True])
        peers.append(Peer("torch", call, agrees))
    options = "bilinear", "zeros", False, "normalized", "channels_first", None
    arguments: list[Any] = [*arrays, *options, True, True, True]
    return Case(
        partial(_core.grid_sample_backward, *arguments),
        peers,
        [Target(target, ("torch",))],
        moved_bytes=arrays[0].nbytes + 2 * (image.nbytes + grid.nbytes),
    )


def _step(settings: Settings, shape: Shape, make_grid: GridMaker, target: float) -> Case:
    forward, backward = (make(settings, shape, make_grid, target) for make in (_forward, _backward))
    # The first peer of both is torch, which alone has a backward pass.
    peers = [
        Peer(second.name, partial(_after, first.call, second.call), second.agrees)
        for first, second in zip(forward.peers, backward.peers, strict=False)
    ]
    return Case(partial(_after, forward.call, backward.call), peers, backward.targets)


def _after(first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    first()
    return second()


def _photo() -> NDArray[np.uint8]:
    return np.random.default_rng(0).integers(0, 256, (1, 1080, 1920, 3), np.uint8)


def _remap(settings: Settings) -> Case:
    image = _photo()
    grid = _flow_positions(1, image.shape[1:3]).astype(np.float32)
    peers = []
    if cv2 := peer_module("cv2", settings):
        call = partial(cv2.remap, image[0], grid[0], None, cv2.INTER_LINEAR)
        peers.append(Peer("opencv", call, _near_opencv))
    return Case(
        partial(foveal.grid_sample, image, grid, coordinates="pixel", layout="channels_last"),
        peers,
        [Target(2.5, ("opencv",))],
        moved_bytes=2 * image.nbytes + grid.nbytes,
    )


def _warp_photo(settings: Settings) -> Case:
    image = _photo()
    size = image.shape[1:3]
    matrix = _rotation(size)
    peers = []
    if cv2 := peer_module("cv2", settings):
        call = partial(cv2.warpAffine, image[0], matrix, size[::-1])
        peers.append(Peer("opencv", call, _near_opencv))
    if kornia := peer_module("kornia_rs", settings):
        call = partial(
            kornia.imgproc.warp_affine, image[0], matrix.ravel().tolist(), size, "bilinear"
        )
        peers.append(Peer("kornia-rs", call, _near_opencv))
    return Case(
        partial(foveal.warp_affine, image, matrix, size, layout="channels_last"),
        peers,
        [Target(3, ("opencv",))],
        moved_bytes=2 * image.nbytes,
    )


def _warp_volume(settings: Settings) -> Case:
    volume = _noise(_VOLUME)
    size = _VOLUME[2:]
    theta = np.eye(3, 4) + np.random.default_rng(1).uniform(-0.15, 0.15, (3, 4))
    # The same map in pixels: the volume is a cube, so only the translation differs.
    centre = np.full(3, (size[0] - 1) / 2)
    linear = theta[:, :3]
    matrix = np.column_stack([linear, centre - linear @ centre + theta[:, 3] * size[0] / 2])
    peers = []
    if torch := peer_module("torch", settings):
        functional = torch.nn.functional
        tensor, batch = torch.from_numpy(volume), torch.from_numpy(theta[None]).float()

        def call() -> Any:
            grid = functional.affine_grid(batch, _VOLUME, align_corners=False)
            return functional.grid_sample(tensor, grid, align_corners=False)

        peers.append(Peer("torch", call, within(2e-3)))
    return Case(
        partial(foveal.warp_affine, volume, matrix, size, inverse=True),
        peers,
        [Target(10, ("torch",))],
        moved_bytes=2 * volume.nbytes,
    )
