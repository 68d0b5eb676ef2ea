import gc
import os
import platform
import threading

import pytest
import torch
import torch.nn.functional as F
import torchvision
from torchvision import transforms

import foveal.torch
from foveal.torch._hooks import HOOKS
from foveal.torch._overrides.override import Override
from support.plugin import assert_same, random_boxes, reasons, served
from support.process import run_python

NMS = "torchvision::nms"


def call_nms():
    return torchvision.ops.nms(random_boxes(50), torch.rand(50), 0.5)


def snapshot():
    names = [hook.name for hook in HOOKS if issubclass(hook, Override)]
    patched = torchvision.datasets.ImageFolder.__getitem__, transforms.functional.to_tensor
    functions = [(x.__code__, x.__kwdefaults__, dict(vars(x))) for x in patched]
    # An operator of a later release, or of a library that is not imported, has none.
    kernels = list(filter(None, map(torch._C._dispatch_dump, names)))
    return kernels, functions, dict(vars(torchvision.ops.boxes))


def test_installing_twice_is_harmless_and_one_uninstall_restores_everything():
    before = snapshot()
    for _ in range(2):
        foveal.torch.install()
        foveal.torch.install()
        gc.collect()
        assert all(a != b for a, b in zip(snapshot()[0], before[0], strict=True))
        call_nms()
        foveal.torch.uninstall()
        call_nms()
        assert snapshot() == before
    foveal.torch.uninstall()
    assert served(NMS) == 2


def test_an_old_torch_is_named(monkeypatch):
    monkeypatch.delattr(torch.library, "get_kernel")
    with pytest.raises(foveal.Error, match=r"torch must be 2\.10 or newer"):
        foveal.torch.install()


def test_enabled_goes_back_to_the_state_before_it():
    with foveal.torch.enabled():
        with foveal.torch.enabled(verify=True):
            call_nms()
        call_nms()
    with pytest.raises(KeyError), foveal.torch.enabled():
        raise KeyError
    call_nms()
    row = foveal.torch.stats()[NMS]
    assert (row["calls"], row["verified"]) == (2, 1)
    assert row["seconds"] > 0


def test_a_second_install_does_not_end_verification():
    foveal.torch.install(verify=True)
    foveal.torch.install()
    call_nms()
    assert foveal.torch.stats()[NMS]["verified"] == 1


def test_small_calls_are_declined_unless_thresholds_are_off():
    def call():
        image = torch.rand(1, 1, 3, 3, requires_grad=True)
        F.grid_sample(image, torch.rand(1, 2, 2, 2), align_corners=False).sum().backward()
        image.clone()

    operators = "aten::grid_sampler_2d", "aten::grid_sampler_2d_backward", "aten::clone"
    with foveal.torch.enabled():
        call()
    for operator in operators:
        assert (served(operator), list(reasons(operator))) == (0, ["too small to gain"])
    with foveal.torch.enabled(thresholds=False):
        call()
    assert all(served(operator) for operator in operators)


@pytest.mark.parametrize(("side", "expected"), [(3, 0), (12, 1)])
def test_the_gradients_of_a_large_batch_of_few_samples_are_declined(side, expected):
    image = torch.rand(2000, 1, 4, 4, requires_grad=True)
    with foveal.torch.enabled():
        F.grid_sample(image, torch.rand(2000, side, side, 2), align_corners=False).sum().backward()
    assert served("aten::grid_sampler_2d") == 1
    assert served("aten::grid_sampler_2d_backward") == expected


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
def test_the_programs_own_override_wins():
    with torch.library._scoped_library("torchvision", "IMPL") as library:
        library.impl("nms", lambda *_: torch.tensor([7]), "CPU")
        with foveal.torch.enabled():
            assert call_nms().tolist() == [7]
        assert call_nms().tolist() == [7]


def test_threads_may_call_at_once():
    boxes, scores = random_boxes(500), torch.rand(500)
    expected, results = torchvision.ops.nms(boxes, scores, 0.5), []

    def work():
        results.extend(torchvision.ops.nms(boxes, scores, 0.5) for _ in range(50))

    with foveal.torch.enabled():
        threads = [threading.Thread(target=work) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert_same(results, [expected] * 200)
    assert served(NMS) == 200


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_in_a_fresh_process_with_warnings_as_errors():
    """One process for several things, because importing torch takes seconds."""
    process = run_python(
        """
        import os, sys, warnings
        import torch
        import torch.nn.functional as F
        warnings.simplefilter("error")
        import foveal.torch

        foveal.torch.install()
        assert "torchvision" not in sys.modules

        def sample():
            F.grid_sample(image, grid, align_corners=False)
            return len(os.listdir("/proc/self/task"))

        foveal.set_num_threads(8)
        torch.set_num_threads(1)
        image, grid = torch.rand(1, 3, 512, 512), torch.rand(1, 512, 512, 2)
        alone = len(os.listdir("/proc/self/task"))
        assert sample() == alone, "it ignored torch.set_num_threads(1)"
        torch.set_num_threads(3)
        idle = len(os.listdir("/proc/self/task"))
        assert sample() == idle + 2, "it did not use three threads"
        image.sin()
        assert sample() == idle + 2, "they were not torch's"

        # torch's own threads would hang here.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if child == 0:
            sample()
            os._exit(foveal.torch.stats()["aten::grid_sampler_2d"]["calls"])
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
        assert foveal.torch.stats()["aten::grid_sampler_2d"]["calls"] == 3

        from foveal.torch import ImageFolder
        from torchvision.ops import nms
        nms(torch.rand(3, 4), torch.rand(3), 0.5)
        assert foveal.torch.stats()["torchvision::nms"]["calls"] == 1
        assert "foveal" not in type(sys.modules["torchvision"].__loader__).__module__
        """,
        timeout=120,
    )
    assert process.stderr == ""


def test_uninstalling_while_another_thread_is_in_a_call():
    run_python("""
        import time
        from concurrent.futures import ThreadPoolExecutor

        import torch, foveal.torch

        def copy():
            while not done:
                assert x.T.contiguous()[0, 1] == 8

        x, done = torch.arange(64.0).reshape(8, 8), False
        with ThreadPoolExecutor(3) as pool:
            copiers = [pool.submit(copy) for _ in range(3)]
            for _ in range(300):
                with foveal.torch.enabled():
                    time.sleep(0.001)
            done = True
        for copier in copiers:
            copier.result()
    """)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's malloc")
def test_a_freed_batch_stays_in_the_heap():
    run_python(
        """
        import resource, torch, foveal.torch
        from torchvision.transforms.functional import normalize

        def faults_of_a_batch():
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            bytearray(30 << 20)
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

        foveal.torch.install()
        normalize(torch.rand(3, 32, 32), [0.5], [0.5])
        # Otherwise the first would be mapped, and the second the first in the heap.
        first, second = faults_of_a_batch(), faults_of_a_batch()
        assert second < 10 or second < first / 10, (first, second)
        """
    )
