"""Compiles the device's C++ for the installed torch, once."""

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch

from foveal._errors import DeviceError

_SOURCES = Path(__file__).parent
_CACHE_VARIABLE = "TORCH_EXTENSIONS_DIR"
_FLAGS = (
    "-std=c++20",
    "-O1",
    "-shared",
    "-fPIC",
    "-w",
    f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
)


def built_library() -> Path:
    """The cached library. If there is none, one process compiles it while any others wait."""
    library = _cache_folder() / f"device-torch-{torch.__version__}-{_fingerprint()}.so"
    if library.exists():
        return library
    compiler = _find_compiler()
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        # The system releases this lock when its holder dies.
        with library.with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _say("waiting for another process to compile the device")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not library.exists():
                _compile(compiler, library)
    except OSError as error:
        raise DeviceError(
            f"register_device: cannot build in {library.parent} ({error}); "
            f"set {_CACHE_VARIABLE} to a folder that can be written"
        ) from error
    return library


def _cache_folder() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get(_CACHE_VARIABLE) or user_cache, "foveal").absolute()


def _fingerprint() -> str:
    """Of all that a library depends on, since machines may share a cache."""
    facts = (torch.version.git_version, platform.machine(), platform.libc_ver(), _FLAGS)
    digest = hashlib.sha256(repr(facts).encode())
    for source in sorted([*_SOURCES.glob("*.cc"), *_SOURCES.glob("*.h")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def _find_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    candidates = [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]
    for command in candidates:
        if shutil.which(command[0]):
            return command
    raise DeviceError(
        "register_device: the device is compiled on first use, and no C++ compiler was found "
        f"(tried {', '.join(command[0] for command in candidates)}); install one, as with "
        "`sudo apt-get install g++`, or name it in CXX"
    )


def _compile(compiler: list[str], library: Path) -> None:
    _say(f"compiling the device for torch {torch.__version__}, once; it takes under a minute")
    started = time.monotonic()
    root = Path(torch.__file__).parent
    # No process may ever see half a library.
    unfinished = library.with_suffix(f".{os.getpid()}.tmp")
    # conda keeps torch's headers in its prefix.
    headers = root / "include" if (root / "include/ATen").exists() else f"{sys.base_prefix}/include"
    inputs = [f"-I{headers}", str(_SOURCES / "backend.cc")]
    links = [f"-L{root / 'lib'}", "-lc10", "-ltorch_cpu"]
    command = [*compiler, *_FLAGS, *inputs, *links, "-o", str(unfinished)]
    try:
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if run.returncode != 0:
            raise DeviceError(
                f"register_device: the compiler failed; it must support C++20.\n"
                f"{shlex.join(command)}\n{run.stderr[:4000]}"
            )
        unfinished.replace(library)
    finally:
        unfinished.unlink(missing_ok=True)
    _say(f"compiled {library} in {time.monotonic() - started:.0f} s")


def _say(message: str) -> None:
    print(f"foveal: {message}", file=sys.stderr, flush=True)
