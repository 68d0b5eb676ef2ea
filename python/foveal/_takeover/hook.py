"""Our code in the place of a library's: it serves a call, or declines it and counts why."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from time import thread_time
from typing import Any, ClassVar, NamedTuple, TypeAlias

from foveal._errors import Error
from foveal._takeover.comparison import Comparison
from foveal._takeover.counts import Counter, counter
from foveal._takeover.settings import settings

# Why a call goes to the original. It is returned, because raising would cost a microsecond.
Reason: TypeAlias = str
Function: TypeAlias = Callable[..., Any]
Decline: TypeAlias = Callable[[Reason], None]
Undo: TypeAlias = Callable[[], None]

INVALID = "arguments that foveal refuses"
FLAWED = "a file that foveal would refuse or repair"


class Example(NamedTuple):
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def example(*arguments: Any, **keywords: Any) -> Example:
    return Example(arguments, keywords)


class _ThisThread(threading.local):
    # While set, hooks stand aside: what an original calls in turn must be the originals too.
    is_comparing = False
    # What the hooks have counted so far, so that one inside another is not counted twice.
    seconds = 0.0


_thread = _ThisThread()


class Hook:
    """A subclass declares what it replaces, when and how it serves, and its self-check."""

    # The row in `stats()`. Several hooks may share one.
    name: ClassVar[str]
    # The hook goes in once this module has been imported.
    module: ClassVar[str]
    # Takes the original's arguments, unchecked. Returns the original's result, or a Reason.
    serve: Function

    def __init__(self, original: Function) -> None:
        self.original = original
        self.count = counter(self.name)
        # Why the hook declines for good. It is empty after a self-check that passed.
        self._distrust: Reason | None = None

    @classmethod
    def attach(cls) -> Undo | Reason:
        """Put a `replacement()` in the original's place."""
        raise NotImplementedError

    def examples(self) -> Iterable[Example]:
        """The self-check: small calls, which draw on no random state but their own.

        Before the hook first serves, it must serve one of them or more, and as the original does.
        """
        raise NotImplementedError

    def screen(self, entry: Function, decline: Decline) -> Function:
        """`entry`, but for the calls on which foveal has nothing to gain.

        These are the calls on which a microsecond shows, so a hook that has them tests for them in
        the first function that is called, and goes straight to `original`.
        """
        return entry

    def obstacle(self) -> Reason | None:
        """Why no call can be served just now, such as a setting of the library's."""
        return None

    def fall_back(self, *arguments: Any, **keywords: Any) -> Any:
        """Run a call that `serve` has declined."""
        return self.original(*arguments, **keywords)

    def save(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Example:
        """The arguments for the original to be compared on: copies, if a call changes them."""
        return Example(arguments, keywords)

    def reference(self, *arguments: Any, **keywords: Any) -> Any:
        """What a served call is compared with."""
        return self.original(*arguments, **keywords)

    def defers(self, arguments: tuple[Any, ...]) -> bool:
        """Whether the call's work is done elsewhere, so that its time tells nothing."""
        return False

    def compare(self, ours: Any, theirs: Any, arguments: tuple[Any, ...]) -> Comparison:
        raise NotImplementedError

    def isolated(self) -> contextlib.AbstractContextManager[Any]:
        """Hides a comparison from whatever the program has watching its calls."""
        return contextlib.nullcontext()

    def replacement(self) -> Function:
        return self.screen(self.entry(), self.screen_out)

    def screen_out(self, reason: Reason) -> None:
        if not _thread.is_comparing:
            self.count.screen_out(reason)

    def entry(self) -> Function:
        """What every call that is not screened out goes through."""
        count, thread = self.count, _thread

        def enter(*arguments: Any, **keywords: Any) -> Any:
            if thread.is_comparing:
                return self.original(*arguments, **keywords)
            obstacle = self.obstacle()
            if self._distrust is None and not obstacle:
                self._distrust = self.self_check()
            obstacle = obstacle or self._distrust
            saved = None
            if settings.verify and not obstacle:
                with self._comparing(), contextlib.suppress(*_REFUSALS):
                    saved, is_timed = self.save(arguments, keywords), not self.defers(arguments)
            start = thread_time() - thread.seconds
            try:
                result = obstacle or self.serve(*arguments, **keywords)
            except _REFUSALS:
                result = INVALID  # The original has its own words for it.
            if type(result) is str:
                count.decline(result)
                return self.fall_back(*arguments, **keywords)
            seconds = thread_time() - thread.seconds - start
            count.serve(seconds)
            if saved is not None:
                self._verify(result, seconds if is_timed else None, saved)
            thread.seconds = thread_time() - start if saved else thread.seconds + seconds
            return result

        return enter

    def self_check(self) -> Reason:
        """Why the hook must never serve, or "" if it may."""
        served = False
        try:
            with self._comparing():
                for arguments, keywords in self.examples():
                    saved = self.save(arguments, keywords)
                    ours = self.serve(*arguments, **keywords)
                    if type(ours) is str:
                        continue
                    served = True
                    theirs = self.reference(*saved.arguments, **saved.keywords)
                    if problem := self.compare(ours, theirs, saved.arguments).problem:
                        return f"failed its self-check: foveal {problem}"
        except Exception as error:
            return f"failed its self-check: {describe(error)}"
        return "" if served else "failed its self-check: no example was served"

    def _verify(self, ours: Any, seconds: float | None, saved: Example) -> None:
        start = end = thread_time()
        try:
            with self._comparing():
                start = thread_time()
                theirs = self.reference(*saved.arguments, **saved.keywords)
                end = thread_time()
                comparison = self.compare(ours, theirs, saved.arguments)
        except Exception as error:
            comparison = Comparison(math.inf, f"served a call that raises {describe(error)}")
        self.count.record(comparison, seconds or 0, 0 if seconds is None else max(end - start, 0))

    @contextlib.contextmanager
    def _comparing(self) -> Iterator[None]:
        with originals_only(), self.isolated():
            yield


# What `serve` raises for arguments that it does not know, or in a release that lacks a name.
# Anything else is the program's to see: its file's error, or its signal handler's.
_REFUSALS = (Error, TypeError, AttributeError)


@contextlib.contextmanager
def originals_only() -> Iterator[None]:
    """Makes every hook stand aside, on this thread."""
    before, _thread.is_comparing = _thread.is_comparing, True
    try:
        yield
    finally:
        _thread.is_comparing = before


def is_comparing() -> bool:
    return _thread.is_comparing


def served_seconds() -> float:
    """What all the hooks have served on this thread so far."""
    return _thread.seconds


def run_deferred(count: Counter, work: Function, *arguments: Any) -> Any:
    """Work that a served call has put off. Its time goes to that call's row, and to no other."""
    start = thread_time()
    result = work(*arguments)
    if not _thread.is_comparing:
        seconds = thread_time() - start
        count.serve(seconds, calls=0)
        _thread.seconds += seconds
    return result


def describe(error: BaseException) -> str:
    """One short line."""
    return f"{type(error).__name__}: {error}".partition("\n")[0][:200]
