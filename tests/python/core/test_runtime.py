import re
from pathlib import Path

import pytest

import foveal
from support.process import run_python


def test_build_info_names_the_target_in_use(simd_target):
    info = foveal.build_info()
    assert list(info) == ["version", "simd", "jpeg", "cuda"]
    assert info["simd"] == simd_target
    assert info["jpeg"].startswith("libjpeg-turbo ")


def test_the_two_build_files_give_one_version():
    project = (Path(__file__).parents[3] / "pyproject.toml").read_text()
    assert re.search(r'^version = "(.*)"', project, re.MULTILINE)[1] == foveal.__version__


def test_the_environment_sets_threads_and_target():
    process = run_python(
        """
        import sys, foveal
        print(foveal.get_num_threads(), foveal.build_info()["simd"], "torch" in sys.modules)
        """,
        env={"FOVEAL_NUM_THREADS": "7", "FOVEAL_SIMD": "baseline"},
    )
    assert process.stdout.split() == ["7", foveal._core.simd_targets()[-1], "False"]


@pytest.mark.parametrize(
    ("name", "value"), [("FOVEAL_NUM_THREADS", "2x"), ("FOVEAL_SIMD", "AVX9000")]
)
def test_a_bad_setting_is_named(name, value):
    code = "import foveal; foveal.get_num_threads(); foveal.build_info()"
    process = run_python(code, env={name: value}, check=False)
    assert re.search(f"InvalidArgument: {name}: .* got '{value}'", process.stderr)


def test_the_default_thread_count_follows_affinity():
    process = run_python(
        """
        import os, foveal
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(foveal.get_num_threads())
        """,
        env={"FOVEAL_NUM_THREADS": ""},
    )
    assert process.stdout == "1\n"


@pytest.mark.parametrize("n", [0, -1, 2**40, 1.5, None])
def test_a_bad_thread_count_changes_nothing(n):
    foveal.set_num_threads(3)
    with pytest.raises(foveal.Error, match=r"^set_num_threads: n must be"):
        foveal.set_num_threads(n)
    assert foveal.get_num_threads() == 3
