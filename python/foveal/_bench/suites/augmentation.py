"""Pillow's own calls on a 224x224 RGB image, with the take-over and without it.

OpenCV's nearest call stands beside each as a yardstick: its pixels are not Pillow's.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import foveal
from foveal._bench.suites._photos import find_photos
from foveal._bench.workload import (
    Case,
    Peer,
    Settings,
    Target,
    Within,
    Workload,
    equal,
    needed_module,
    peer_module,
)

_SIZE = (224, 224)
_FILL = (124, 116, 104)
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_Call = Callable[[], Any]


class _Scene:
    """A photograph, and the libraries that work on it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.pillow = self.need("PIL.Image")
        self.cv2 = peer_module("cv2", settings)
        (path,) = find_photos(settings, lambda info: min(info.height, info.width) >= 375, 1)
        self.photo = self.pillow.fromarray(foveal.decode_jpeg(path)).resize((500, 375))
        self.image = self.photo.resize(_SIZE)
        self.array = np.array(self.image)

    def need(self, name: str) -> Any:
        return needed_module(name, self.settings)

    def opencv_filter(self, mode: str) -> Any:
        return getattr(self.cv2, "INTER_" + mode.upper().removeprefix("BI"))


def workloads(settings: Settings) -> Iterator[Workload]:
    rows: list[tuple[str, float | None, Callable[[_Scene], tuple[_Call, _Call | None]]]] = []
    for mode in ("bilinear", "bicubic"):
        rows.append((f"resize from 500x375, {mode}", 6, partial(_resize, mode)))
    for mode in ("nearest", "bilinear", "bicubic"):
        target = None if mode == "nearest" else 4
        rows += [
            (f"rotate, {mode}", target, partial(_rotate, mode)),
            (f"shear along x, {mode}", target, partial(_warp, mode, (1, 0.27, 0, 0, 1, 0))),
            (f"shear along y, {mode}", target, partial(_warp, mode, (1, 0, 0, 0.27, 1, 0))),
        ]
    perspective = (1.1, 0.1, -12, 0.05, 1.2, -9, 4e-4, 6e-4)
    rows += [
        ("perspective, bilinear", None, partial(_warp, "bilinear", perspective)),
        ("adjust_hue", 8, _hue),
        ("GaussianBlur", 7, _blur),
        ("Sharpness", 6, _sharpness),
        *((name, 2, partial(_enhance, name)) for name in ("Brightness", "Contrast", "Color")),
        *((name, 2, partial(_table, name, ())) for name in ("autocontrast", "equalize", "invert")),
        ("posterize", 2, partial(_table, "posterize", (4,))),
        ("solarize", 2, partial(_table, "solarize", (128,))),
        ("point", 2, _point),
        ("to_tensor, then normalize", 3, _finish),
    ]
    for name, least, make in rows:
        yield Workload(f"Pillow's {name}", partial(_case, settings, least, make))


def _case(
    settings: Settings, target: float | None, make: Callable[[_Scene], tuple[_Call, _Call | None]]
) -> Case:
    scene = _Scene(settings)
    call, opencv = make(scene)
    peers = [Peer("Pillow", call, equal)]
    if opencv and scene.cv2:
        peers.append(Peer("OpenCV", opencv, None))
    return Case(
        Within(foveal.enabled, call), peers, [Target(target, ("Pillow",))] if target else []
    )


def _resize(mode: str, scene: _Scene) -> tuple[_Call, _Call]:
    array = np.array(scene.photo)
    return (
        partial(scene.photo.resize, _SIZE, scene.pillow.Resampling[mode.upper()]),
        lambda: scene.cv2.resize(array, _SIZE, interpolation=scene.cv2.INTER_AREA),
    )


def _rotate(mode: str, scene: _Scene) -> tuple[_Call, _Call]:
    def opencv() -> Any:
        matrix = scene.cv2.getRotationMatrix2D((111.5, 111.5), 27, 1)
        flags = scene.opencv_filter(mode)
        return scene.cv2.warpAffine(scene.array, matrix, _SIZE, flags=flags, borderValue=_FILL)

    resample = scene.pillow.Resampling[mode.upper()]
    return partial(scene.image.rotate, 27, resample, fillcolor=_FILL), opencv


def _warp(mode: str, data: tuple[float, ...], scene: _Scene) -> tuple[_Call, _Call]:
    is_affine = len(data) == 6
    matrix = np.reshape(data if is_affine else (*data, 1), (-1, 3)).astype(np.float64)

    def opencv() -> Any:
        warp = scene.cv2.warpAffine if is_affine else scene.cv2.warpPerspective
        flags = scene.opencv_filter(mode) | scene.cv2.WARP_INVERSE_MAP
        return warp(scene.array, matrix, _SIZE, flags=flags, borderValue=_FILL)

    method = scene.pillow.Transform["AFFINE" if is_affine else "PERSPECTIVE"]
    resample = scene.pillow.Resampling[mode.upper()]
    return partial(scene.image.transform, _SIZE, method, data, resample, fillcolor=_FILL), opencv


def _hue(scene: _Scene) -> tuple[_Call, _Call]:
    def opencv() -> Any:
        hsv = scene.cv2.cvtColor(scene.array, scene.cv2.COLOR_RGB2HSV_FULL)
        hsv[..., 0] += 17
        return scene.cv2.cvtColor(hsv, scene.cv2.COLOR_HSV2RGB_FULL)

    functional = scene.need("torchvision.transforms.functional")
    return partial(functional.adjust_hue, scene.image, 0.07), opencv


def _blur(scene: _Scene) -> tuple[_Call, _Call]:
    return (
        partial(scene.image.filter, scene.need("PIL.ImageFilter").GaussianBlur(1.7)),
        lambda: scene.cv2.GaussianBlur(scene.array, (0, 0), 1.7),
    )


def _sharpness(scene: _Scene) -> tuple[_Call, _Call]:
    kernel = np.full((3, 3), -0.4 / 13, np.float32)
    kernel[1, 1] = 1.4 - 0.4 * 5 / 13
    return _enhance("Sharpness", scene)[0], lambda: scene.cv2.filter2D(scene.array, -1, kernel)


def _enhance(name: str, scene: _Scene) -> tuple[_Call, _Call]:
    def opencv() -> Any:
        cv2, array = scene.cv2, scene.array
        if name == "Brightness":
            return cv2.convertScaleAbs(array, alpha=1.4)
        gray = cv2.cvtColor(array, cv2.COLOR_RGB2GRAY)
        if name == "Contrast":
            return cv2.addWeighted(array, 1.4, array, 0, -0.4 * cv2.mean(gray)[0])
        return cv2.addWeighted(array, 1.4, cv2.cvtColor(gray, cv2.COLOR_GRAY2RGB), -0.4, 0)

    kind = getattr(scene.need("PIL.ImageEnhance"), name)
    return lambda: kind(scene.image).enhance(1.4), opencv


def _table(name: str, parameters: tuple[int, ...], scene: _Scene) -> tuple[_Call, None]:
    return partial(getattr(scene.need("PIL.ImageOps"), name), scene.image, *parameters), None


def _point(scene: _Scene) -> tuple[_Call, _Call]:
    gamma = (255 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)
    return partial(scene.image.point, gamma.tolist() * 3), lambda: scene.cv2.LUT(scene.array, gamma)


def _finish(scene: _Scene) -> tuple[_Call, None]:
    functional = scene.need("torchvision.transforms.functional")
    return lambda: functional.normalize(functional.to_tensor(scene.image), _MEAN, _STD), None
