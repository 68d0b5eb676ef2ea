import importlib.util

import pytest

if importlib.util.find_spec("torchvision") is None:
    collect_ignore_glob = ["*"]


@pytest.fixture(autouse=True)
def _fresh_plugin(one_torch_thread):
    import torch

    import foveal.torch

    torch.manual_seed(0)
    foveal.torch.reset_stats()
    yield
    foveal.torch.uninstall()
