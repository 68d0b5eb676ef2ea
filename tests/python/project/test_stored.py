"""What each release wrote, in stored/, still opens whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import foveal
from foveal import Spec

RELEASES = sorted(Path(__file__).with_name("stored").glob("[0-9]*"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def objects(release):
    return pickle.loads((release / "objects.pickle").read_bytes())


def test_a_pickled_batch(objects):
    batch = objects["batch"]
    assert type(batch) is foveal.Batch
    assert batch.images[0].tolist() == np.arange(18).reshape(2, 3, 3).transpose(2, 0, 1).tolist()
    assert batch.transforms[0].tolist() == [[1, 0, 0], [0, 1, 0]]
    assert np.isnan(batch.transforms[1]).all()
    assert {index: type(error) for index, error in batch.errors.items()} == {1: foveal.DecodeError}
    assert "sources[1]" in str(batch.errors[1])


def test_pickled_specs(objects):
    assert objects["specs"] == [Spec([(1, 8), 3, None, (2, None)], "bfloat16"), Spec(None, "int64")]


def test_pickled_errors(objects):
    assert len(objects["errors"]) == 9
    for name, error in objects["errors"].items():
        assert (type(error), str(error)) == (getattr(foveal, name), f"a {name}")


def test_other_pickled_results(objects):
    info, plan = objects["info"], objects["plan"]
    assert (type(info), info.height, info.width, info.subsampling) == (
        foveal.JpegInfo,
        4,
        6,
        "4:2:0",
    )
    assert (type(plan), plan.shape, plan.strides) == (foveal.CopyPlan, (3, 3, 2), (1, 3, 9))


def test_an_onnx_model_with_ranges(release):
    onnx = pytest.importorskip("onnx")
    from foveal.onnx import shape_ranges

    ranges = shape_ranges(onnx.load(release / "crop.onnx"))
    assert ranges["x"] == Spec([(1, 8), 3, (32, 480), 640])
    assert ranges["y"] == Spec([(1, 8), 3, (0, 480), 640])


def test_an_exported_program(release):
    torch = pytest.importorskip("torch")
    if torch.__version__ < "2.16":
        pytest.skip("torch opens no program that a later torch has written")
    import foveal.torch  # noqa: F401

    program = torch.export.load(release / "program.pt2")
    assert sum(str(node.target).startswith("foveal.") for node in program.graph.nodes) == 15
    results = program.module()(*program.example_inputs[0])
    expected = np.load(release / "program_results.npz").values()
    torch.testing.assert_close(list(results), [torch.from_numpy(array) for array in expected])
