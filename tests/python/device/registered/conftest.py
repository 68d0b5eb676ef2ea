import pytest


@pytest.fixture(autouse=True)
def _fresh_counts():
    # Imported here, since this file is also loaded when the whole suite is collected.
    import torch

    import foveal.torch

    torch.manual_seed(0)
    foveal.torch.reset_stats()
    torch.foveal.fallbacks(reset=True)
