"""Forks, and threads that Python knows nothing of, under a take-over."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import foveal.torch
from support.process import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="is about GNU OpenMP and glibc")

# The program's own calls are all serial, or its worker's are. Each of ours is parallel.
FORKS = """
    import multiprocessing, warnings
    import torch, torchvision

    warnings.simplefilter("ignore", DeprecationWarning)
    torch.set_num_threads(2)
    corners = torch.rand(5000, 2) * 300
    boxes, scores = torch.cat([corners, corners + 40], 1), torch.rand(5000)
    volume, grid = torch.rand(1, 8, 8, 8, 8), torch.rand(1, 20, 20, 20, 3)

    def in_worker(function):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply_async(function).get(timeout=100)

    def parallel_sum():
        return int(torch.ones(10**6).sum())

    def on_foveal(verify=False):
        import foveal.torch
        with foveal.torch.enabled(verify):
            foveal.torch.reset_stats()
            torchvision.ops.nms(boxes, scores, 0.5)
            torch.grid_sampler_3d(volume, grid, 0, 0, False)
        return sum(row["calls"] for row in foveal.torch.stats().values())
"""


def test_a_worker_may_use_torchs_threads_after_the_parent_has_used_them_through_us():
    run_python(f"""{FORKS}
    for verify in (False, True):
        assert on_foveal(verify) == 2
        assert in_worker(parallel_sum) == 10**6
        assert in_worker(on_foveal) == 2
    assert (torch.get_num_threads(), parallel_sum()) == (2, 10**6)
    """)


def test_a_worker_may_import_foveal_after_the_parent_has_used_torchs_threads():
    run_python(f"""{FORKS}
    parallel_sum()
    assert in_worker(on_foveal) == 2

    def checked_and_verified():
        import foveal
        with foveal.enabled(verify=True):
            torch.affine_grid_generator(torch.rand(1, 2, 3), (1, 1, 4, 4), False)
            if hasattr(torch.ops.torchvision, "box_iou_rotated"):
                torch.ops.torchvision.box_iou_rotated(*torch.rand(2, 200, 5).double() * 20 + 3)
        return foveal.stats()["aten::affine_grid_generator"]["verified"], torch.get_num_threads()

    assert in_worker(checked_and_verified) == (1, 2)
    """)


JOINS_A_THREAD = """
    #include <thread>
    extern "C" int clone_on_a_thread(int (*clone)(void*, void**), void* tensor) {
      int status = -1;
      void* copy = nullptr;
      std::thread([&] { status = clone(tensor, &copy); }).join();
      return status;
    }
"""


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_an_extension_that_holds_the_gil_may_join_a_thread_that_clones(tmp_path):
    library = tmp_path / "joins.so"
    command = ["c++", "-shared", "-fPIC", "-xc++", "-", "-o", library]
    subprocess.run(command, input=JOINS_A_THREAD, text=True, check=True)
    torch_library = Path(torch.__file__).parent / "lib/libtorch_cpu.so"
    assert ctypes.CDLL(torch_library).aoti_torch_clone
    run_python(
        f"""
        import ctypes, torch, foveal.torch

        foveal.torch.install(thresholds=False)
        clone = ctypes.CDLL("{torch_library}").aoti_torch_clone
        for x in (torch.rand(4), torch.rand(500, 500, 2)[..., 0]):
            handle = ctypes.byref(ctypes.c_void_p(x._cdata))
            assert ctypes.PyDLL("{library}").clone_on_a_thread(clone, handle) == 0
        assert foveal.torch.stats()["aten::clone"]["calls"] == 0
        """,
        timeout=200,
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda x: torch.bmm(x[..., 0], x[..., 1]),
        lambda x: F.conv2d(x.double(), torch.ones(16, 1, 2, 2, dtype=torch.float64), groups=16),
        lambda x: x.mT.sort(0),
        lambda x: torch.linalg.inv(x[..., 0]),
    ],
    ids=["bmm", "depthwise", "sort", "inv"],
)
def test_torchs_own_copies_run_no_python(call):
    x, frames = torch.rand(50, 16, 16, 2), []
    with foveal.torch.enabled(thresholds=False):
        sys.setprofile(lambda frame, *_: frames.append(frame.f_globals["__name__"]))
        call(x)
        sys.setprofile(None)
    assert set(frames) == {__name__}
