import importlib.util
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import foveal
from support.resizing import encoded, picture

EXAMPLE = Path(__file__).parents[3] / "examples/ray_data_loading.py"


@pytest.mark.skipif(importlib.util.find_spec("ray") is None, reason="needs Ray")
def test_a_local_ray_instance_gives_the_results_of_one_call(tmp_path, rng):
    good = [encoded(picture(rng, 40 + index, 60)) for index in range(5)]
    for index, data in enumerate([*good, good[0][:-300]]):
        (tmp_path / f"{index}.jpg").write_bytes(data)
    command = [sys.executable, EXAMPLE, tmp_path, "--batch-size", "2"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr

    report = dict(line.partition(": ")[::2] for line in process.stdout.splitlines())
    assert report["loaded"] == "5 of 6"
    assert "5.jpg' is truncated" in report["skipped"]
    images = foveal.load_batch(good, **runpy.run_path(str(EXAMPLE))["OPTIONS"]).images
    means = np.array(report["channel means"].split(), float)
    np.testing.assert_allclose(means, images.mean(axis=(0, 2, 3), dtype=np.float64))
