# The extension takes every argument by position and checks it itself. The typed surface is the
# functions that wrap it.
from typing import Any

def __getattr__(name: str) -> Any: ...
