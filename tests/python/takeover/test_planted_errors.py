"""Every hook's self-check and verification find one wrong element.

A new hook is tested here without a change, on each of its own examples.
"""

import functools
import importlib
import itertools

import numpy as np
import pytest

import foveal
from foveal._install import LIBRARIES
from foveal._takeover import Hook
from foveal._takeover.hook import originals_only

torch = pytest.importorskip("torch")
Image = pytest.importorskip("PIL.Image")
pytest.importorskip("torchvision")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def hook_classes():
    for library in LIBRARIES:
        # The others only count calls, or route them to a hook.
        yield from (x for x in importlib.import_module(library.hooks).HOOKS if hasattr(x, "serve"))


@functools.singledispatch
def spoiled(result):
    """Versions of a result, each with one small error in one of its parts."""
    return []


@spoiled.register
def _(tensor: torch.Tensor):
    if tensor.numel() == 0:
        return []
    copy = tensor.detach().clone()
    index = np.unravel_index(copy.numel() // 2, copy.shape)
    if copy.is_floating_point():
        share = max(1e-4, 4 * torch.finfo(copy.dtype).eps)
        copy[index] += share * max(1, float(copy.abs().max()))
    else:
        copy[index] ^= True
    return [copy]


@spoiled.register
def _(data: bytes):
    middle = len(data) // 2
    return [data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]]


@spoiled.register
def _(image: Image.Image):
    from foveal._pillow.hook import rendered, shallow_copy

    copy = shallow_copy(rendered(image))
    [pixels] = spoiled(copy.tobytes())
    copy._im = Image.frombytes(copy.mode, copy.size, pixels).im
    return [copy]


@spoiled.register(type(Image.new("L", (1, 1)).im))
def _(core):
    return [wrong.im for wrong in spoiled(Image.Image()._new(core))]


@spoiled.register
def _(parts: dict):
    return [parts | {key: wrong} for key, part in parts.items() for wrong in spoiled(part)]


@spoiled.register
def _(number: int):
    return [number + 1]


@spoiled.register(tuple)
@spoiled.register(list)
def _(parts):
    make = getattr(parts, "_make", type(parts))
    # A record, such as of a decoded file, has its pixels first and then what is only bookkeeping.
    compared = parts[:1] if hasattr(parts, "_make") else parts
    return [
        make([*parts[:place], wrong, *parts[place + 1 :]])
        for place, part in enumerate(compared)
        for wrong in spoiled(part)[:2]
    ]


@pytest.fixture(scope="module")
def hooks():
    """An instance of each, as `install()` has made it."""
    made, initialize = {}, Hook.__init__

    def record(self, *arguments):
        initialize(self, *arguments)
        made[type(self)] = self

    for hook in hook_classes():
        if importlib.util.find_spec(hook.module.partition(".")[0]):
            importlib.import_module(hook.module)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Hook, "__init__", record)
        with foveal.enabled(verify=True, thresholds=False):
            yield made


@pytest.mark.parametrize("kind", list(hook_classes()), ids=lambda kind: kind.__name__)
def test_one_wrong_element_is_found(hooks, kind, monkeypatch, one_torch_thread):
    if kind not in hooks:
        pytest.skip("what it hooks is not installed")
    hook = hooks[kind]
    serve, examples = hook.serve, hook.examples
    monkeypatch.setattr(hook, "_distrust", hook.self_check())
    assert hook._distrust == ""

    def is_planted(place, version):
        """Whether that example has such a wrong version."""
        planted = []

        def serve_wrongly(*arguments, **keywords):
            result = serve(*arguments, **keywords)
            with originals_only():
                planted[:] = spoiled(result)[version : version + 1]
            return planted[0] if planted else result

        monkeypatch.setattr(hook, "serve", serve_wrongly)
        monkeypatch.setattr(hook, "examples", lambda: list(examples())[place : place + 1])
        verdict = hook.self_check()
        if not planted:
            return False
        assert verdict.startswith("failed its self-check: foveal ")
        [(arguments, keywords)] = hook.examples()
        with pytest.warns(foveal.MismatchWarning, match=f"{hook.name}: (?!served a call)"):
            hook.entry()(*arguments, **keywords)
        return True

    cases = itertools.product(range(min(len(list(examples())), 6)), range(3))
    assert sum(is_planted(*case) for case in cases)
