"""Which CUDA operators `install()` may take over: those that `make gpu-check` has approved.

An approval holds for one state of the sources that a GPU call runs, one version each of the toolkit
and torch, and one set of cards. It is a cache: a missing or unreadable file only means that nothing
is approved.
"""

import ctypes
import json
import os
from collections.abc import Iterable
from pathlib import Path

import torch

import foveal
from foveal import _core


def approved_operators() -> frozenset[str]:
    """The dispatcher's names of the operators that were right and faster on this machine."""
    if foveal.build_info()["cuda"] is None:
        return frozenset()
    return frozenset(_read_approvals().get(_setup_name(), ()))


def record_approval(operators: Iterable[str]) -> Path:
    """Replace this set-up's approval, and return the file that holds it."""
    path = _approvals_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_text(json.dumps(_read_approvals() | {_setup_name(): sorted(operators)}, indent=2))
    draft.replace(path)
    return path


def _approvals_path() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(cache, "foveal", "cuda-approvals.json")


def _read_approvals() -> dict[str, list[str]]:
    try:
        approvals = json.loads(_approvals_path().read_text())
    except (OSError, ValueError):
        return {}
    if not isinstance(approvals, dict):
        return {}
    return {setup: names for setup, names in approvals.items() if isinstance(names, list)}


def _setup_name() -> str:
    versions = [
        f"foveal {foveal.__version__} ({_core.CUDA_DIGEST})",
        f"CUDA {foveal.build_info()['cuda']}",
        f"torch {torch.__version__}",
    ]
    return ", ".join(versions + _card_names())


def _card_names() -> list[str]:
    """Asks NVML, because asking CUDA would initialise it and so break the program's later forks."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return []
    if nvml.nvmlInit_v2() != 0:
        return []
    count, card, name = ctypes.c_uint(), ctypes.c_void_p(), ctypes.create_string_buffer(96)
    nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
    names = {
        name.value.decode()
        for index in range(count.value)
        if nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(card)) == 0
        and nvml.nvmlDeviceGetName(card, name, len(name)) == 0
    }
    nvml.nvmlShutdown()
    return sorted(names)
