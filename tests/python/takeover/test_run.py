"""`foveal run`. Most of these programs never import torch, which takes seconds."""

import ast
import importlib.util
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from foveal import _run

FOVEAL_RUN = [sys.executable, "-m", "foveal", "run"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def script(tmp_path):
    def write(code, name="program.py"):
        (tmp_path / name).write_text(textwrap.dedent(code))
        return str(tmp_path / name)

    return write


def run(*arguments, **options):
    return subprocess.run([*FOVEAL_RUN, *arguments], timeout=300, **PIPES, **options)


def row(report, operator):
    (line,) = (line for line in report.splitlines() if line.split()[:1] == [operator])
    return re.split(r"\s{2,}", line.strip())[1:]


@pytest.mark.parametrize("as_module", [False, True])
def test_the_program_sees_what_python_would_show_it(script, tmp_path, as_module):
    path = script("""
        import sys
        print(__name__, sys.argv, sys.path, input())
        print([name for name in ("numpy", "torch", "foveal") if name in sys.modules])
        sys.exit(3)
    """)
    program = ["-m", "program"] if as_module else [path]
    arguments = [*program, "--verify", "-m", "--help", "--", "two words", ""]
    options = {"input": "typed\n", "cwd": tmp_path}
    plain = subprocess.run([sys.executable, *arguments], **PIPES, **options)
    ours = run(*arguments, **options)
    assert (ours.returncode, ours.stdout) == (3, plain.stdout)
    assert "called nothing that foveal takes over" in ours.stderr


def test_a_traceback_is_the_programs_own(script):
    path = script("raise KeyError('lost')")
    plain, ours = subprocess.run([sys.executable, path], **PIPES), run(path)
    assert ours.returncode == 1
    assert ours.stderr.startswith(plain.stderr)


def test_a_missing_program():
    process = run("absent.py")
    assert process.returncode == 2
    assert "there is no file 'absent.py'" in process.stderr


def test_a_command_that_starts_python(script):
    path = script("import os; print('FOVEAL_RUN_LEDGERS' in os.environ, __debug__)")
    for command in (["env", sys.executable], [sys.executable]):
        assert run(*command, "-O", path).stdout == "True False\n"


def test_the_program_goes_on_if_its_torch_will_not_do(script):
    script("", "torch.py")
    process = run(script("import torch; print('done')"))
    assert (process.returncode, process.stdout) == (0, "done\n")
    assert "not hooked" in row(process.stderr, "torch")[-1]


def test_another_sitecustomize_still_runs(script, tmp_path):
    script("MARK = 7", "sitecustomize.py")
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    program = script("import sitecustomize; print(sitecustomize.MARK)")
    assert run(program, env={**os.environ, "PYTHONPATH": path}).stdout == "7\n"


WAITING = """
    import signal, sys, time
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit(5))
    print("ready", flush=True)
    time.sleep(200)
"""


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (signal.SIGUSR1, 5),
        (signal.SIGTERM, -signal.SIGTERM),
        (signal.SIGINT, -signal.SIGINT),
        (signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_signals_pass_through(script, tmp_path, sent, status):
    process = subprocess.Popen(
        [*FOVEAL_RUN, script(WAITING)],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **PIPES,
    )
    assert process.stdout.readline() == "ready\n"
    process.send_signal(sent)
    _, report = process.communicate(timeout=100)  # The pipes close only once the program ends.
    assert process.returncode == status
    assert ("foveal" in report) == (sent != signal.SIGKILL)


def test_one_ctrl_c_arrives_once(script):
    path = script("""
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
        print("ready", flush=True)
        for _ in range(2):
            print(signal.sigwait([signal.SIGINT, signal.SIGUSR1]).name, flush=True)
    """)
    keyboard, terminal = os.openpty()

    def take_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))

    process = subprocess.Popen(
        [*FOVEAL_RUN, path],
        start_new_session=True,
        preexec_fn=take_terminal,
        stdin=terminal,
        **PIPES,
    )
    assert process.stdout.readline() == "ready\n"
    # Held back, so that a forwarded copy could not merge with the terminal's own.
    process.send_signal(signal.SIGSTOP)
    os.write(keyboard, b"\x03")
    assert process.stdout.readline() == "SIGINT\n"
    process.send_signal(signal.SIGCONT)
    process.send_signal(signal.SIGUSR1)
    assert process.communicate(timeout=100)[0] == "SIGUSR1\n"
    os.close(keyboard)
    os.close(terminal)


def test_workers_of_each_kind_are_served_and_counted(script):
    path = script("""
        import multiprocessing, os, sys
        os.environ["OMP_NUM_THREADS"] = "1"
        import torch
        from torch.utils.data import DataLoader

        class Copies:
            def __len__(self):
                return 10

            def __getitem__(self, index):
                return torch.full((300, 200), index).T.contiguous().sum()

        if __name__ == "__main__":
            assert torch.get_num_threads() == 1
            Copies()[0]
            torch.ones(3).clone()
            for kind in ("fork", "spawn", "forkserver"):
                loader = DataLoader(Copies(), 5, num_workers=1, multiprocessing_context=kind)
                print(int(sum(loader).sum()))
            # Leaving this block kills the worker.
            with multiprocessing.get_context("fork").Pool(1) as pool:
                pool.map(Copies().__getitem__, range(100))
            assert "torchvision" not in sys.modules
    """)
    process = run("--verify", path)
    assert (process.returncode, process.stdout) == (0, "2700000\n" * 3), process.stderr
    calls, _time, _share, difference, _, mismatches, declined = row(process.stderr, "aten::clone")
    assert (calls, difference, mismatches, declined) == ("131", "0", "0", "0")
    assert "also declined, with nothing to gain" in process.stderr


def test_verification_fails_on_a_planted_kernel(script):
    path = script("""
        import torchvision, torch
        from foveal import _core

        boxes = torch.tensor([[0.0, 0, 1, 1], [2, 2, 3, 3]])
        torchvision.ops.nms(boxes, torch.tensor([0.9, 0.8]), 0.5)  # Past the self-check.
        right = _core.nms
        _core.nms = lambda *arguments: right(*arguments).flip(0)
        print(torchvision.ops.nms(boxes, torch.tensor([0.9, 0.8]), 0.5).tolist())
    """)
    process = run("--verify", path)
    assert (process.returncode, process.stdout) == (1, "[1, 0]\n")
    assert "verification FAILED for torchvision::nms" in process.stderr


def test_a_program_that_installs_foveal_itself(script):
    path = script("""
        import foveal.torch, torch
        torch.ones(3).clone()
        foveal.torch.install()
        torch.ones(3).clone()
    """)
    process = run("--no-thresholds", path, env={**os.environ, "PYTHONWARNINGS": "error"})
    assert process.returncode == 0, process.stderr
    assert row(process.stderr, "aten::clone")[0] == "2"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "operator"),
    [
        ("yolo_validation.py --images 1", "torchvision::nms"),
        ("registration_3d.py --side 32 --steps 1", "aten::grid_sampler_3d_backward"),
        ("faster_rcnn_inference.py --images 1", "torchvision::roi_align"),
        (
            "deformable_detr_inference.py --images 1 --size 64 96 --layers 2",
            "transformers.deformable_attention",
        ),
    ],
)
def test_the_example_programs_pass_verification(command, operator):
    if "transformers" in operator and not importlib.util.find_spec("transformers"):
        pytest.skip("it needs transformers")
    name, *arguments = command.split()
    path = Path(__file__).parents[3] / "examples" / name
    assert "foveal" not in path.read_text().lower()
    process = run("--verify", str(path), *arguments)
    assert process.returncode == 0, process.stderr
    assert int(row(process.stderr, operator)[0]) > 0


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
@pytest.mark.parametrize("code", [0, 7])
def test_the_exit_code_is_the_programs_whatever_stderr_is(script, redirection, code):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *FOVEAL_RUN, script(f"exit({code})")]
    assert subprocess.run(command, timeout=100).returncode == code


@pytest.mark.parametrize(
    ("name", "first_line"),
    [("train.sh", "#!/bin/sh"), ("train", "#!/usr/bin/env sh"), ("train.sh", ": python train.py")],
)
def test_a_shell_script(script, tmp_path, name, first_line):
    script(f'{first_line}\necho "$1" "${{FOVEAL_RUN_LEDGERS:+reached}}"', name)
    assert run(f"./{name}", "a b", cwd=tmp_path).stdout == "a b reached\n"


def test_a_python_script_without_a_suffix_runs_in_our_python(script):
    path = script("#!/nowhere/python3\nimport sys; print(sys.executable)", "train")
    assert run(path).stdout == f"{sys.executable}\n"


def test_a_folder_hides_a_command_only_if_python_can_run_it(script, tmp_path):
    (tmp_path / "echo").mkdir()
    assert run("echo", "command", cwd=tmp_path).stdout == "command\n"
    script("print('folder')", "echo/__main__.py")
    assert run("echo", cwd=tmp_path).stdout == "folder\n"


def test_an_older_python_is_left_alone(script, tmp_path):
    script("MARK = 7", "sitecustomize.py")
    startup = Path(_run.__file__).with_name("startup")
    ast.parse((startup / "sitecustomize.py").read_text(), feature_version=(3, 4))
    program = f"""
import sys
sys.version_info, finders = (3, 9, 0), list(sys.meta_path)
sys.path[:0] = [{str(startup)!r}, {str(tmp_path)!r}]
import sitecustomize
print(sitecustomize.MARK, sys.meta_path == finders)
"""
    assert subprocess.check_output([sys.executable, "-S", "-c", program], text=True) == "7 True\n"


def test_a_worker_runs_when_there_is_no_room_for_its_counts(script):
    path = script("""
        import os, resource, foveal
        from foveal._takeover import counter

        # Every page is on the disk before it is mapped, so no later write can be a SIGBUS.
        files = [entry.stat() for entry in os.scandir(os.environ["FOVEAL_RUN_LEDGERS"])]
        assert files and all(file.st_blocks * 512 >= file.st_size for file in files)
        counter("parent").serve(0.5)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        if os.fork() == 0:
            counter("worker").serve(0.5)
            os._exit(4 + foveal.stats()["worker"]["calls"])
        exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    process = run(path)
    assert process.returncode == 5, process.stderr
    assert row(process.stderr, "parent")[0] == "1"


def test_the_program_runs_without_a_temporary_folder(script):
    command = ["sh", "-c", 'ulimit -f 0; "$@"', "sh", *FOVEAL_RUN]
    plain, verified = (
        subprocess.run([*command, *options, script("exit(5)")], timeout=100, **PIPES)
        for options in ([], ["--verify"])
    )
    assert (plain.returncode, verified.returncode) == (5, 1)
    assert "no writable temporary folder" in plain.stderr
    assert "cannot verify" in verified.stderr


def test_the_program_may_delete_its_counts(script):
    path = script("""
        import os, pathlib
        from foveal._takeover import counter

        for file in pathlib.Path(os.environ["FOVEAL_RUN_LEDGERS"]).iterdir():
            file.unlink()
        counter("later").serve(0.5)
        exit(5)
    """)
    assert run(path).returncode == 5


def test_a_daemons_workers_keep_its_files(script):
    pytest.importorskip("PIL")
    path = script("""
        import os
        import PIL.Image

        os.closerange(3, 64)
        files = [os.open(os.devnull, os.O_WRONLY) for _ in range(8)]
        if os.fork() == 0:
            os._exit(sum(os.write(file, b"x") for file in files))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert run(path).stdout == "8\n"


def test_the_exit_code_outlives_a_parent_that_ignores_its_children(script):
    path = script("import signal; print(signal.getsignal(signal.SIGCHLD).name); exit(3)")
    process = run(path, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert (process.returncode, process.stdout) == (3, "SIG_IGN\n")
