import pytest

import foveal


@pytest.fixture(autouse=True)
def _fresh_hooks():
    foveal.uninstall()
    foveal.reset_stats()
    yield
    foveal.uninstall()


@pytest.fixture
def keeps_deferring(monkeypatch):
    """Otherwise an image that is used twice has the next ones decoded whole."""
    monkeypatch.setattr("foveal._pillow.deferred._WHOLE_AFTER_REUSE", 0)
