"""The CUDA build as a user configures it. `make test` builds for one architecture only."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")]

ROOT = Path(__file__).parents[3]

# All the values are live at once, and a block of this size leaves a thread 64 registers.
KERNEL = """
__global__ void __launch_bounds__(1024) reverse(volatile float* data) {
  float values[COUNT];
#pragma unroll
  for (int i = 0; i < COUNT; ++i) values[i] = data[i];
#pragma unroll
  for (int i = 0; i < COUNT; ++i) data[i] = values[COUNT - 1 - i];
}
"""


@pytest.fixture(scope="module")
def nvcc_command(tmp_path_factory):
    """What compiles one of the kernels, less the names of its source and its object."""
    build = tmp_path_factory.mktemp("build")
    switches = ["FOVEAL_CUDA", "FOVEAL_WERROR", "CMAKE_EXPORT_COMPILE_COMMANDS"]
    configure = ["cmake", "-GNinja", "-S", ROOT, "-B", build, *(f"-D{s}=ON" for s in switches)]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("CUDAARCHS", raising=False)
        subprocess.run(configure, check=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    (command,) = (entry["command"] for entry in entries if entry["file"].endswith("layout/cuda.cu"))
    words = shlex.split(command)
    return words[: words.index("-c")]


def test_the_default_architectures_are_the_documented_ones(nvcc_command):
    known = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    blackwell = [name for name in ("sm_100", "sm_120") if name in known]
    for architecture in ("sm_75", "sm_80", "sm_86", "sm_89", "compute_90,sm_90", *blackwell):
        assert f"code=[{architecture}]" in " ".join(nvcc_command)


@pytest.mark.parametrize(("values", "spills"), [(8, False), (100, True)])
def test_a_register_spill_stops_a_strict_build(nvcc_command, tmp_path, values, spills):
    (tmp_path / "kernel.cu").write_text(KERNEL)
    command = [*nvcc_command, f"-DCOUNT={values}", "-c", "kernel.cu"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (result.returncode != 0, "spill" in result.stderr) == (spills, spills), result.stderr


@pytest.mark.parametrize("name", ["forward.cu", "backward.cu"])
def test_no_sampling_kernel_spills_on_the_newest_card(nvcc_command, tmp_path, name):
    *_, newest = targets = [word for word in nvcc_command if word.startswith("--generate-code")]
    command = [word for word in nvcc_command if word not in targets]
    source = ROOT / "src/sampling/cuda" / name
    subprocess.run([*command, newest, "-cubin", source], cwd=tmp_path, check=True)
