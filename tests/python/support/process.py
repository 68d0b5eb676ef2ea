import os
import subprocess
import sys
import textwrap


def run_python(code, *, env=None, cwd=None, check=True, timeout=300):
    """Runs the code in a fresh interpreter and returns the finished process."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert not check or process.returncode == 0, process.stdout + process.stderr
    return process
