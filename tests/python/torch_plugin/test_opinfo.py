"""torch's own samples of the operators. It has none of `affine_grid`."""

import pytest
import torch

import foveal
from support.plugin import assert_same, each_both_ways, gradients, reasons, served

pytest.importorskip("expecttest")

pytestmark = pytest.mark.filterwarnings("error::foveal.torch.MismatchWarning")
slow = pytest.mark.slow


def samples(name, kind, dtype, variant=""):
    from torch.testing._internal.common_methods_invocations import op_db

    (info,) = (info for info in op_db if (info.name, info.variant_test_name) == (name, variant))
    return info.op, list(getattr(info, kind)("cpu", dtype))


def call_of(op, sample, differentiated=0):
    """With the gradients of so many of its first arguments."""
    arguments = sample.input, *sample.args

    def function(*first):
        return op(*first, *arguments[differentiated:], **sample.kwargs)

    return (
        (lambda: gradients(function, *arguments[:differentiated])) if differentiated else function
    )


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
    op, given = samples(name, kind, dtype)
    assert len(given) > 5
    results = each_both_ways((call_of(op, sample, 2) for sample in given), verify=True)
    for sample, result in zip(given, results, strict=True):
        for theirs, ours in zip(*result, strict=True):
            assert_same(ours, theirs, atol=share * max(1, float(theirs.abs().max())))
        operator = f"aten::grid_sampler_{sample.args[0].shape[-1]}d"
        assert served(operator) == served(f"{operator}_backward") == 1


@pytest.mark.parametrize("name", ["clone", "contiguous"])
@pytest.mark.parametrize("dtype", [torch.bool, torch.int16, torch.float32, torch.cdouble])
def test_copies(name, dtype):
    op, given = samples(name, "reference_inputs", dtype)
    count, results = 0, each_both_ways(call_of(op, sample) for sample in given)
    for sample, (theirs, ours) in zip(given, results, strict=True):
        copies = theirs is not sample.input
        assert (served("aten::clone"), reasons("aten::clone")) == (copies, {})
        assert_same(ours, theirs)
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
@pytest.mark.parametrize("kind", ["sample_inputs", "reference_inputs"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64], ids=str)
@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_upsampling(name, variant, kind, dtype):
    if (variant, dtype) == ("trilinear", torch.uint8):
        pytest.skip("torch has no such kernel")
    op, given = samples(name, kind, dtype, variant)
    count, is_float = 0, dtype.is_floating_point
    results = each_both_ways((call_of(op, sample, is_float) for sample in given), verify=True)
    for sample, (theirs, ours) in zip(given, results, strict=True):
        assert_same(ours, theirs, atol=1e-4 * is_float)
        # `interpolate` never gives scales that contradict the size.
        is_supported = sample.input.dim() > 3 and not sample.kwargs.get("scales_h")
        rows = [row for name, row in foveal.stats().items() if "upsample" in name]
        passes = is_supported * (1 + is_float)
        assert sum(row["calls"] for row in rows) == passes, [row["reasons"] for row in rows]
        count += passes
    assert count >= 2
