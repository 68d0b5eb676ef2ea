"""`torch.ops.foveal.*`. Each public module here defines the operators of one family."""

import importlib
import pkgutil

import torch

ops = torch.ops.foveal

for _family in pkgutil.iter_modules(__path__):
    if not _family.name.startswith("_"):
        importlib.import_module(f"{__name__}.{_family.name}")
