"""`foveal run`."""

import contextlib
import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

import click

from foveal import _run
from foveal._run.child import exit_like, run_child
from foveal._run.report import Report
from foveal._takeover.ledger import read_ledgers
from foveal._takeover.settings import (
    LEDGERS_VARIABLE,
    NO_THRESHOLDS_VARIABLE,
    SKIP_VARIABLE,
    VERIFY_VARIABLE,
    Settings,
    split_names,
)

_NO_ROOM = "there is no writable temporary folder to count calls in; set TMPDIR"


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.option(
    "--verify",
    is_flag=True,
    help="Also run the original on each call, compare, and fail if the results differ.",
)
@click.option(
    "--no-thresholds",
    is_flag=True,
    help="Serve even the calls that the original would finish sooner.",
)
@click.option("-m", "is_module", is_flag=True, help="PROGRAM is a module, as for python -m.")
@click.argument("program")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--skip",
    multiple=True,
    metavar="NAME",
    help="Leave alone a row of the report, or a library such as PIL or torch. May be repeated.",
)
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write the report to this file, as JSON.",
)
def command(
    verify: bool,
    no_thresholds: bool,
    is_module: bool,
    program: str,
    arguments: tuple[str, ...],
    skip: tuple[str, ...],
    report_path: Path | None,
) -> None:
    """Run an unmodified Pillow or PyTorch program on foveal.

    PROGRAM is a Python script, or a command that starts Python, such as torchrun or a shell script.
    Its arguments, signals and exit code pass through, and its worker processes run on foveal too.
    A report of what foveal took over goes to stderr.
    """
    launch = [*_launcher(program, is_module), program, *arguments]
    if report_path and not os.access(report_path.parent, os.W_OK):
        raise click.BadParameter(f"cannot write in {report_path.parent}", param_hint="--report")
    skipped = split_names(" ".join([*skip, os.environ.get(SKIP_VARIABLE, "")]))
    settings = Settings(verify, not no_thresholds, skipped)
    with _ledger_folder(verify) as ledgers:
        try:
            status = run_child(launch, _environment(ledgers, settings))
        except OSError as error:
            raise click.ClickException(f"cannot start {program}: {error.strerror}") from error
        entries = read_ledgers(Path(ledgers))
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = Report(entries, usage.ru_utime + usage.ru_stime, settings)
    _say(f"foveal: {_NO_ROOM}\n" if ledgers == os.devnull else report.text(sys.stderr))
    if report_path:
        try:
            report_path.write_text(report.json())
        except OSError as error:
            _say(f"foveal: cannot write {report_path}: {error.strerror}\n")
    exit_like(status or int(bool(report.wrong)))


def _ledger_folder(verify: bool) -> contextlib.AbstractContextManager[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="foveal-run-", ignore_cleanup_errors=True)
    except OSError as error:
        if verify:  # A mismatch would go uncounted.
            raise click.ClickException(f"cannot verify: {_NO_ROOM}") from error
        return contextlib.nullcontext(os.devnull)


def _say(text: str) -> None:
    """Whether stderr is closed or full, the exit code stays the program's."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            os.write(2, text.encode(sys.stderr.encoding, "replace"))


def _launcher(program: str, is_module: bool) -> list[str]:
    if is_module:
        return [sys.executable, "-m"]
    path = Path(program)
    if program == "-" or (path / "__main__.py").exists():
        return [sys.executable, "--"]
    if path.is_file():
        return _launcher_of_file(path)
    if path.exists() and not path.is_dir():  # A pipe, which can be read only once.
        return [sys.executable, "--"]
    if shutil.which(program):
        return []
    raise click.BadParameter(f"there is no file {program!r}", param_hint="PROGRAM")


def _launcher_of_file(path: Path) -> list[str]:
    """A Python script runs in our Python, whichever its first line names."""
    first_line = b""
    with contextlib.suppress(OSError), path.open("rb") as file:
        first_line = file.readline(256)
    if first_line.startswith(b"\x7fELF"):
        return []
    interpreter = os.fsdecode(first_line[2:]).strip() if first_line.startswith(b"#!") else ""
    names_python = any("python" in Path(word).name for word in interpreter.split())
    if path.suffix not in (".py", ".pyz") and not names_python:
        if interpreter:  # As the kernel reads it, with one argument at most.
            return interpreter.split(maxsplit=1)
        if path.suffix in (".sh", ".bash"):
            return [path.suffix[1:]]
    return [sys.executable, "--"]


def _environment(ledgers: str, settings: Settings) -> dict[str, str]:
    startup = str(Path(_run.__file__).with_name("startup"))
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")])),
        LEDGERS_VARIABLE: ledgers,
        VERIFY_VARIABLE: "1" if settings.verify else "",
        NO_THRESHOLDS_VARIABLE: "" if settings.thresholds else "1",
        SKIP_VARIABLE: ",".join(sorted(settings.skip)),
    }
