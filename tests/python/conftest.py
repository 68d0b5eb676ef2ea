import os
from pathlib import Path

import hypothesis
import numpy as np
import pytest

import foveal
from foveal import _core

# torch's idle threads would otherwise spin, and starve the tests that run beside them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[
        hypothesis.HealthCheck.function_scoped_fixture,
        hypothesis.HealthCheck.too_slow,
    ],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=_core.simd_targets())
def simd_target(request):
    """Runs the test once on each SIMD target that this machine has."""
    before = foveal.build_info()["simd"]
    _core.set_simd_target(request.param)
    yield request.param
    _core.set_simd_target(before)


@pytest.fixture(autouse=True)
def _restore_thread_count():
    before = foveal.get_num_threads()
    yield
    foveal.set_num_threads(before)


@pytest.fixture
def one_torch_thread():
    """For many small calls, on which waking a second thread costs more than it gains."""
    torch = pytest.importorskip("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def data():
    """The folder of third-party test images, which the repository does not hold."""
    folder = os.environ.get("FOVEAL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FOVEAL_DATA to a folder with the jpeg/ and photos/ test images")
    return Path(folder)
