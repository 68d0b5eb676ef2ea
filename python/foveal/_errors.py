"""The exceptions. Each derives from `Error` and from the built-in that fits."""

from errno import ENOENT


class Error(Exception):
    """The base of everything that foveal raises."""


class InvalidArgument(Error, ValueError):
    """A shape or a value that the operator cannot take."""


class UnsupportedType(Error, TypeError):
    """A dtype or a kind of object that the operator cannot take."""


class DecodeError(Error, OSError):
    """The bytes are not an image that can be decoded."""


class FileNotFound(Error, FileNotFoundError):
    """There is no file at the path."""

    errno = ENOENT


class FileAccessError(Error, OSError):
    """The file exists but cannot be read."""


class OutOfMemory(Error, MemoryError):
    """An allocation failed."""


class DeviceError(Error, RuntimeError):
    """A back end is missing or reported a failure."""


class TruncatedWarning(UserWarning):
    """An image was decoded from incomplete data, as `allow_truncated` asked."""


class DamageWarning(UserWarning):
    """An image was decoded whole, but its file shows a sign of damage: pixels may be wrong."""


# Tracebacks and pickles then use the public names.
for _class in (Error, *Error.__subclasses__(), TruncatedWarning, DamageWarning):
    _class.__module__ = "foveal"
