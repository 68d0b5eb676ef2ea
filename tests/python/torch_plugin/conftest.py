import importlib.util

import pytest

if importlib.util.find_spec("torchvision") is None:
    collect_ignore_glob = ["*"]


@pytest.fixture(autouse=True)
def _fresh_plugin():
    import torch

    import foveal.torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    foveal.torch.reset_stats()
    yield
    foveal.torch.uninstall()
    torch.set_num_threads(threads)
