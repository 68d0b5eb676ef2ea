import pytest

import foveal


@pytest.fixture(autouse=True)
def _fresh_hooks():
    foveal.uninstall()
    foveal.reset_stats()
    yield
    foveal.uninstall()
