"""Runs a program as a child that gets our signals, and ends as it ended."""

import contextlib
import ctypes
import functools
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping, Sequence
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
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [*forwarded, signal.SIGCHLD])
    # While this one is ignored, the kernel throws the child's exit code away.
    on_child_exit = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    prepare = functools.partial(_prepare_child, mask, on_child_exit == signal.SIG_IGN)
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
        for number in forwarded:
            signal.signal(number, lambda received, _frame: child.send_signal(received))
        if sys.platform == "linux":
            _forward_until_exit(child, forwarded)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return child.wait()


def exit_like(status: int) -> NoReturn:
    """End this process with a status that `run_child` returned."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Any core dump is the child's.
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)


def _forward_until_exit(child: "subprocess.Popen[bytes]", forwarded: Sequence[int]) -> None:
    """Unlike a handler, this learns who sent a signal.

    One from the keyboard has reached the child already, and one Ctrl-C must not become two.
    """
    waiting_thread = threading.get_ident()

    # The kernel's own SIGCHLD may go to any thread that a library has started.
    def announce_exit() -> None:
        child.wait()
        signal.pthread_kill(waiting_thread, signal.SIGCHLD)

    threading.Thread(target=announce_exit, daemon=True).start()
    while child.returncode is None:
        info = signal.sigwaitinfo([*forwarded, signal.SIGCHLD])
        from_keyboard = info.si_signo in (signal.SIGINT, signal.SIGQUIT) and info.si_code > 0
        if info.si_signo != signal.SIGCHLD and not from_keyboard:
            child.send_signal(info.si_signo)


def _prepare_child(mask: Iterable[int], ignores_children: bool) -> None:
    if ignores_children:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    if sys.platform == "linux":  # SIGKILL cannot be forwarded, so the kernel is asked to.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
