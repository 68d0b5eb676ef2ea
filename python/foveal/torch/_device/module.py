"""`torch.foveal`: what torch expects of a device's module, and the list of fallbacks."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

NAME = "foveal"

Stream = torch.Stream
Event = torch.Event
current_stream = torch.accelerator.current_stream
set_stream = torch.accelerator.set_stream
synchronize = torch.accelerator.synchronize
set_device = torch.accelerator.set_device_index


def fallbacks(*, reset: bool = False) -> dict[str, int]:
    """Return how often each operator has run torch's CPU kernel, the most frequent first."""
    counts: dict[str, int] = torch.ops.foveal_device.fallbacks(reset)
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def is_available() -> bool:
    return True


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> int:
    return 0


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    """There is one device, and it is always current."""
    yield


def stream(stream: Any) -> contextlib.AbstractContextManager[None]:
    """There is one stream, and it is always current."""
    return contextlib.nullcontext()


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


# The device draws from the CPU's generator.


def manual_seed_all(seed: int) -> None:
    torch.default_generator.manual_seed(seed)


def get_rng_state(device: Any = NAME) -> torch.Tensor:
    return torch.get_rng_state()


def set_rng_state(new_state: torch.Tensor, device: Any = NAME) -> None:
    torch.set_rng_state(new_state)


def _is_in_bad_fork() -> bool:
    return False
