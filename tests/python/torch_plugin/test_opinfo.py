"""torch's own samples of the operators."""

import pytest
import torch

import foveal
from support.plugin import assert_same, assert_unchanged, both_ways, gradients, reasons, served

pytest.importorskip("expecttest")

pytestmark = pytest.mark.filterwarnings("error::foveal.torch.MismatchWarning")
slow = pytest.mark.slow


def samples(name, kind, dtype, variant=""):
    from torch.testing._internal.common_methods_invocations import op_db

    (info,) = (info for info in op_db if (info.name, info.variant_test_name) == (name, variant))
    for sample in getattr(info, kind)("cpu", dtype):
        yield info.op, sample


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("nn.functional.grid_sample", "sample_inputs"),
        ("grid_sampler_2d", "sample_inputs"),
        pytest.param("nn.functional.grid_sample", "reference_inputs", marks=slow),
        pytest.param("grid_sampler_3d", "sample_inputs", marks=slow),
    ],
)
@pytest.mark.parametrize(("dtype", "share"), [(torch.float32, 1e-4), (torch.float64, 1e-10)])
def test_grid_sample(name, kind, dtype, share):
    count = 0
    for op, sample in samples(name, kind, dtype):
        grid, *options = sample.args

        def call(op=op, sample=sample, grid=grid, options=options):
            return gradients(lambda x, g: op(x, g, *options, **sample.kwargs), sample.input, grid)

        for theirs, ours in zip(*both_ways(call, verify=True), strict=True):
            assert_same(ours, theirs, atol=share * max(1, float(theirs.abs().max())))
        operator = f"aten::grid_sampler_{grid.shape[-1]}d"
        assert served(operator) == served(f"{operator}_backward") == 1
        count += 1
    assert count > 5


@pytest.mark.parametrize("name", ["clone", "contiguous"])
@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.float32, torch.cdouble])
def test_copies(name, dtype):
    count = 0
    for op, sample in samples(name, "reference_inputs", dtype):
        assert_unchanged(lambda f=op, s=sample: f(s.input, *s.args, **s.kwargs))
        copies = op(sample.input, *sample.args, **sample.kwargs) is not sample.input
        assert (served("aten::clone"), reasons("aten::clone")) == (copies, {})
        count += copies
    assert count > 5


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        *(("nn.functional.interpolate", mode) for mode in ("nearest", "nearest-exact", "bicubic")),
        *(("nn.functional.interpolate", mode) for mode in ("bilinear", "trilinear")),
        ("nn.functional.upsample_bilinear", ""),
        ("nn.functional.upsample_nearest", ""),
        ("_upsample_bilinear2d_aa", ""),
    ],
)
@pytest.mark.parametrize("kind", ["sample_inputs", pytest.param("reference_inputs", marks=slow)])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64], ids=str)
@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_upsampling(name, variant, kind, dtype):
    if (variant, dtype) == ("trilinear", torch.uint8):
        pytest.skip("torch has no such kernel")
    count = 0
    for op, sample in samples(name, kind, dtype, variant):

        def resize(x, op=op, sample=sample):
            return op(x, *sample.args, **sample.kwargs)

        if dtype is torch.uint8:
            assert_unchanged(lambda x=sample.input: resize(x), verify=True)
        else:
            assert_unchanged(lambda x=sample.input: gradients(resize, x), atol=1e-4, verify=True)
        rows = [row for name, row in foveal.stats().items() if "upsample" in name]
        passes = 0 if sample.input.dim() == 3 else 1 + dtype.is_floating_point
        assert sum(row["calls"] for row in rows) == passes, [row["reasons"] for row in rows]
        count += passes
    assert count >= 2
