"""Runs a program as a child that gets our signals, and ends as it ended."""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn

_FORWARDED = (
    signal.SIGALRM,
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_PR_SET_PDEATHSIG = 1


def run_child(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Return the exit code, or minus the signal that ended the child."""
    # A signal that nohup or a shell has ignored stays ignored for the child.
    forwarded = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    child = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=_die_with_parent)
    for number in forwarded:
        signal.signal(number, lambda received, _frame: child.send_signal(received))
    if sys.platform == "linux":
        signal.signal(signal.SIGCHLD, lambda _received, _frame: None)
        while child.poll() is None:
            # Unlike a handler, this learns the sender. A terminal's signals have no sending
            # process, and have reached the child already: one Ctrl-C must not become two.
            info = signal.sigtimedwait([*forwarded, signal.SIGCHLD], 0.1)
            if info is not None and info.si_signo != signal.SIGCHLD and _needs_forwarding(info):
                child.send_signal(info.si_signo)
    return child.wait()


def exit_like(status: int) -> NoReturn:
    """End this process with a status that `run_child` returned."""
    if status < 0:
        sys.stderr.flush()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Any core dump is the child's.
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)


def _needs_forwarding(info: "signal.struct_siginfo") -> bool:
    from_keyboard = info.si_signo in (signal.SIGINT, signal.SIGQUIT) and info.si_code > 0
    return not from_keyboard


def _die_with_parent() -> None:
    """SIGKILL cannot be forwarded, so the kernel is asked to."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
