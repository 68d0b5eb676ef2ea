"""What `make gpu-check` approves holds for the set-up that it checked, and for no other."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import foveal
from foveal import _core

torch = pytest.importorskip("torch")

from foveal.torch import _cuda  # noqa: E402

NMS = "torchvision::nms"


@pytest.fixture
def approvals(tmp_path, monkeypatch):
    """The file, after a check that approved nms."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(foveal, "build_info", lambda: {"cuda": "13.0"})
    monkeypatch.setattr(_cuda, "_card_names", lambda: ["Card A"])
    path = _cuda.record_approval([NMS])
    assert _cuda.approved_operators() == {NMS}
    return path


@pytest.mark.parametrize(
    "change",
    [
        (_core, "CUDA_DIGEST", "of other kernels"),
        (foveal, "__version__", "99"),
        (foveal, "build_info", lambda: {"cuda": "12.4"}),
        (foveal, "build_info", lambda: {"cuda": None}),
        (torch, "__version__", "99"),
        (_cuda, "_card_names", lambda: ["Card A", "Card B"]),
    ],
    ids=["sources", "version", "toolkit", "no back end", "torch", "cards"],
)
def test_another_set_up_is_not_approved(approvals, change):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*change)
        assert _cuda.approved_operators() == set()
        _cuda.record_approval(["aten::clone"])
    assert _cuda.approved_operators() == {NMS}


def test_an_approval_that_names_no_sources_does_not_count(approvals):
    setup = f"foveal {foveal.__version__}, torch {torch.__version__}, Card A"
    approvals.write_text(json.dumps({setup: [NMS]}))
    assert _cuda.approved_operators() == set()


def test_an_approval_can_be_withdrawn(approvals):
    _cuda.record_approval([])
    assert _cuda.approved_operators() == set()


@pytest.mark.parametrize("text", ["", "[1]", '{"a": 1}'])
def test_a_damaged_file_approves_nothing(approvals, text):
    approvals.write_text(text)
    assert _cuda.approved_operators() == set()


def test_only_a_cuda_build_has_a_digest():
    assert bool(_core.CUDA_DIGEST) == (foveal.build_info()["cuda"] is not None)


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_the_digest_is_of_what_a_gpu_call_runs(tmp_path):
    root, script = Path(__file__).parents[3], tmp_path / "list.cmake"
    script.write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        include("{root}/cmake/CudaDigest.cmake")
        foveal_cuda_sources("{root}" files)
        message("${{files}}")
    """)
    listed = subprocess.run(["cmake", "-P", script], capture_output=True, text=True, check=True)
    files = {str(Path(file).relative_to(root)) for file in listed.stderr.strip().split(";")}
    assert files >= {str(path.relative_to(root)) for path in root.glob("src/**/*.cu")}
    assert files >= {"src/sampling/axis.h", "src/layout/canonical.cc", "src/ops/roi_align/op.cc"}
    assert not [file for file in files if "/kernels/" in file or "/libjpeg/" in file]
    assert not [file for file in files if file.endswith("cpu.cc")]
