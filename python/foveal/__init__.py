"""The operators around a vision network: decoding, copies, sampling and detection."""

from foveal import _core
from foveal._detection import *  # noqa: F403
from foveal._errors import *  # noqa: F403
from foveal._infer import infer as infer
from foveal._jpeg import *  # noqa: F403
from foveal._layout import *  # noqa: F403
from foveal._loading import *  # noqa: F403
from foveal._nms_padded import nms_padded as nms_padded
from foveal._resize import *  # noqa: F403
from foveal._runtime import *  # noqa: F403
from foveal._sampling import *  # noqa: F403
from foveal._spec import Spec as Spec

__version__: str = _core.VERSION
