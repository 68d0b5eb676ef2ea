"""The aten operators that the fallback alone would not send to the right kernel."""

import torch

# Their CPU kernels touch only shapes and storages, and so work on any device.
SHARED_WITH_CPU = (
    "_reshape_alias",
    "as_strided",
    "is_set_to",
    "set_.source_Storage",
    "set_.source_Storage_storage_offset",
    "set_.source_Tensor",
    "unfold",
    "view",
    "view_as_complex",
    "view_as_real",
)

# Composites that choose a kernel by the device themselves, and know none for ours.
_CHOOSE_BY_DEVICE = ("_convolution", "convolution", "convolution_backward")

_COMPOSITE_KEYS = (
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    "CompositeImplicitAutograd",
)


def forced_to_cpu() -> list[str]:
    """The operators whose composite kernel would win over the fallback, where CPU has a better one.

    Such a composite is slower, and may round differently.
    """
    composites = set().union(*map(operators_with_kernel, _COMPOSITE_KEYS))
    names = (composites & operators_with_kernel("CPU")) - operators_with_kernel("PrivateUse1")
    return [*_CHOOSE_BY_DEVICE, *sorted(name for name in names if name.startswith("aten::"))]


def operators_with_kernel(key: str) -> set[str]:
    return set(torch._C._dispatch_get_registrations_for_dispatch_key(key))
