"""Every private name of torch's that foveal uses, apart from the device's.

Each is looked up when it is needed, so a release that lacks one loses one hook and not the import.
This is outside `foveal.torch`, because importing that changes which threads foveal uses.
"""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

# The module that holds the ONNX exporter's translations.
ONNX_REGISTRATION = "torch.onnx._internal.exporter._registration"
# The class, in `torch`, through which `torch.compile` hands a graph to Inductor.
INDUCTOR_BACKEND = "_TorchCompileInductorWrapper"


def builtin_functions() -> Any:
    """The object from which `torch.clone` and its like come."""
    return torch._C._VariableFunctions


def is_observed() -> bool:
    """Whether something on this thread records or transforms torch's operators."""
    if torch.compiler.is_dynamo_compiling():  # First, so that Dynamo does not see the rest.
        return True
    native = torch._C
    return native._len_torch_dispatch_stack() > 0 or native._is_tracing() or is_transformed()


def is_in_torch_dispatch() -> bool:
    """Whether this call comes from a mode's or a subclass's `__torch_dispatch__`.

    The mode is off the stack by then, but every key above Python's is excluded.
    """
    return bool(
        torch._C._dispatch_tls_is_dispatch_key_excluded(torch.DispatchKey.PythonTLSSnapshot)
    )


def is_transformed() -> bool:
    """Whether a `torch.func` transform or forward-mode differentiation is under way."""
    is_forward_mode: bool = torch.autograd.forward_ad._current_level >= 0
    return is_forward_mode or torch._C._are_functorch_transforms_active()


def has_function_mode() -> bool:
    """Whether a TorchFunctionMode, such as `with torch.device(...)`, sees this thread's calls."""
    return bool(torch._C._is_torch_function_mode_enabled())


def is_plain(tensor: Tensor) -> bool:
    """Whether the kernels can take a tensor's memory as it is, which autocast may have to widen."""
    kind = type(tensor)
    if kind is not Tensor and kind.__torch_dispatch__ is not Tensor.__torch_dispatch__:
        return False
    if tensor.itemsize == 2 and torch._C._is_any_autocast_enabled():
        return False
    is_reachable: bool = tensor.is_cpu or tensor.is_cuda
    return is_reachable


def has_storage(tensor: Tensor) -> bool:
    return bool(torch._C._has_storage(tensor))


def is_zero_view(tensor: Tensor) -> bool:
    return bool(tensor._is_zerotensor())


def current_autograd_node() -> Any:
    return torch._C._current_autograd_node()


def without_torch_function() -> AbstractContextManager[None]:
    guard: AbstractContextManager[None] = torch._C.DisableTorchFunction()
    return guard


def dispatch_key(name: str) -> Any:
    """Also those that `torch.DispatchKey` does not name."""
    return torch._C._dispatch_key_parse(name)


def with_dispatch_key(key: Any) -> AbstractContextManager[None]:
    guard: AbstractContextManager[None] = torch._C._IncludeDispatchKeyGuard(key)
    return guard


def without_dispatch_keys(keys: torch.DispatchKeySet) -> AbstractContextManager[None]:
    guard: AbstractContextManager[None] = torch._C._ExcludeDispatchKeyGuard(keys)
    return guard


def parameters_of(op: Any) -> list[Any]:
    return list(op._schema.arguments)


def kernel_by_key(op: Any, key: torch.DispatchKey) -> Callable[..., Any]:
    """Unlike one from `get_kernel`, it lets the GIL go."""
    return functools.partial(op._op_dk, key)


def backend_keys(tensor: Tensor) -> torch.DispatchKeySet:
    """The keys of the kernels that do the work on this tensor, such as CPU or SparseCUDA."""
    backends = torch._C._dispatch_keyset_full_after(torch.DispatchKey.BackendSelect)
    return torch._C._dispatch_keys(tensor) & backends


def native_function(name: str) -> Any:
    """The binding in `torch.nn.functional`'s extension of an operator such as "aten::gelu"."""
    return getattr(torch._C._nn, name.partition("::")[2])


def is_overridden(name: str, key: str) -> bool:
    """Whether Python code has registered a kernel for an operator such as "aten::clone"."""
    return f"{name.replace('::', '/')}/{key}" in torch.library._impls


def unregister(library: torch.library.Library, op: Any) -> None:
    library._destroy()
    # torch.compile's dispatcher remembers which keys had kernels, and would crash on one that is
    # gone.
    op._dispatch_cache.clear()


def example_value(node: torch.fx.Node) -> Tensor | None:
    """The fake tensor that stands for a node of Dynamo's graph, unless that is of a subclass."""
    value = node.meta.get("example_value")
    return value if type(value) is torch._subclasses.FakeTensor else None


def example_size(size: int | torch.SymInt) -> int:
    """What a dynamic size was in the call that is being compiled, or 0. It adds no guard."""
    return size if isinstance(size, int) else size.node.hint or 0


def is_saving_compiled_code() -> bool:
    """Whether Dynamo keeps what it compiles under a key of the source, and not of the graph."""
    return bool(
        torch._dynamo.config.caching_precompile or torch._functorch.config.bundled_autograd_cache
    )


def untraced(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a Python kernel, and all that it calls, as not to be compiled.

    An operator that runs eagerly at a graph break enters its kernel with Dynamo still watching.
    `torch.compiler.disable` costs microseconds on each call and a second to import Dynamo.
    """
    try:
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(kernel.__code__, frames._FrameExecStrategy(skip, skip))
    except AttributeError:
        kernel = torch.compiler.disable(kernel)
    return kernel
