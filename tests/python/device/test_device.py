"""Registration cannot be undone, so every test of the device runs in a process of its own."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.process import run_python

pytestmark = pytest.mark.skipif(find_spec("torch") is None, reason="needs torch")


@pytest.fixture(scope="module")
def cache(pytestconfig):
    """The library is compiled once, and kept for later runs."""
    return {"TORCH_EXTENSIONS_DIR": str(pytestconfig.rootpath / "build/torch-extensions")}


def run_registered(cache, *names):
    files = [str(Path(__file__).parent / "registered" / f"{name}.py") for name in names]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files]
    run = subprocess.run(command, env={**os.environ, **cache}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-20_000:] + run.stderr[-5000:]


def test_on_the_device(cache):
    pytest.importorskip("torchvision")
    run_registered(cache, "tensors", "copies", "kernels", "models")


@pytest.mark.slow
def test_torchs_own_operator_samples(cache):
    run_registered(cache, "operator_samples")


def test_registration_late_in_a_program(cache):
    pytest.importorskip("torchvision")
    run_python(
        """
        import sys, torch, foveal.torch
        torch.ones(1, requires_grad=True).sum().backward()
        foveal.torch.install()
        device = foveal.torch.register_device()
        assert foveal.torch.register_device() == device == torch.device("foveal:0")
        foveal.torch.uninstall()
        x = torch.ones(2, device=device, requires_grad=True)
        (x * 3).sum().backward()
        assert x.grad.tolist() == [3, 3]

        assert "torchvision" not in sys.modules
        from torchvision.ops import nms
        assert nms(torch.tensor([[0.0, 0, 1, 1]] * 2).to(device), x.detach(), 0.5).tolist() == [0]
        assert foveal.torch.stats()["torchvision::nms"]["calls"] == 1
        """,
        env=cache,
    )


def test_clear_errors(tmp_path):
    (tmp_path / "file").touch()
    run_python(
        f"""
        import os, pathlib, pytest, torch, foveal.torch

        def refused(message, **variables):
            os.environ.update(variables)
            with pytest.raises(foveal.DeviceError, match="(?s)^register_device: .*" + message):
                foveal.torch.register_device()

        os.chdir({str(tmp_path)!r})
        refused("no C.. compiler was found .tried missing-c", CXX="missing-c++")
        refused("compiler failed.*no C..20 here", CXX="sh -c 'echo no C++20 here >&2; exit 1'")
        assert not [*pathlib.Path().rglob("*.so"), *pathlib.Path().rglob("*.tmp")]
        refused("cannot load.* delete .*so", CXX="sh -c 'for out; do :; done; echo x >$out'")
        refused("set TORCH_EXTENSIONS_DIR", TORCH_EXTENSIONS_DIR="file")
        torch.utils.rename_privateuse1_backend("npu")
        refused("another back end, 'npu', holds")
        """,
        env={"TORCH_EXTENSIONS_DIR": str(tmp_path)},
    )


def test_a_back_end_without_a_name_also_holds_the_slot(cache):
    run_python(
        """
        import pytest, torch, foveal.torch
        from torch.utils.backend_registration import _DummyDeviceGuard
        torch._C._acc.register_python_privateuseone_device_guard(_DummyDeviceGuard())
        with pytest.raises(foveal.DeviceError, match="another back end holds"):
            foveal.torch.register_device()
        """,
        env=cache,
    )


def test_processes_that_start_together_compile_once(cache, tmp_path):
    # It stands in for the compiler, and leaves half a library there for a while.
    compiler = tmp_path / "compiler"
    compiler.write_text(
        f"#!/bin/sh\nfor out; do :; done\necho run >>'{tmp_path}/runs'\n"
        'echo half >$out; sleep 1; cp "$LIBRARY" $out\n'
    )
    compiler.chmod(0o755)
    process = run_python(
        f"""
        import os, torch, foveal.torch
        from foveal.torch._device.build import built_library

        os.environ["LIBRARY"] = str(built_library())
        os.environ.update(TORCH_EXTENSIONS_DIR={str(tmp_path)!r}, CXX={str(compiler)!r})
        os.write(2, b"start")
        for _ in range(3):
            if os.fork() == 0:
                os.write(1, b"%r;" % torch.ones(1).to(foveal.torch.register_device()))
                os._exit(0)
        assert [os.wait()[1] for _ in range(3)] == [0, 0, 0]
        """,
        env=cache,
    )
    assert (tmp_path / "runs").read_text() == "run\n"
    assert process.stdout == "tensor([1.], device='foveal:0');" * 3
    assert process.stderr.partition("start")[2].count("compiling the device for torch") == 1
