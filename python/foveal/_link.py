"""Hands the extension what it needs from Python, so that it imports none of the package."""

from foveal import _blas, _core, _errors, _inputs, _loading, _pillow
from foveal._pillow import files
from foveal._spec import Spec

_core.link(
    Error=_errors.Error,
    InvalidArgument=_errors.InvalidArgument,
    UnsupportedType=_errors.UnsupportedType,
    DecodeError=_errors.DecodeError,
    FileNotFound=_errors.FileNotFound,
    FileAccessError=_errors.FileAccessError,
    OutOfMemory=_errors.OutOfMemory,
    DeviceError=_errors.DeviceError,
    TruncatedWarning=_errors.TruncatedWarning,
    DamageWarning=_errors.DamageWarning,
    Spec=Spec,
    multiply_matrices=_blas.multiply_matrices,
    converted_input=_inputs.converted,
    installed_pass_order=_pillow.pass_order,
    probe_with_pillow=files.probe,
    decode_with_pillow=files.decode,
    load_with_pillow=files.load,
    dtype_name=_loading.dtype_name,
    filter_name=_loading.filter_name,
    empty_of=_loading.empty_of,
)
