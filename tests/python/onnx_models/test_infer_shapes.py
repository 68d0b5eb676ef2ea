import io
import itertools
import warnings

import numpy as np
import pytest

import foveal
from foveal import Spec
from support.slices import INT64_MAX, INT64_MIN, contains, hull

onnx = pytest.importorskip("onnx")

from foveal.onnx import infer_shapes, shape_ranges  # noqa: E402
from support.onnx_models import dims_of, parse, run_in_onnxruntime  # noqa: E402

CHAIN = """
g (float[N, 3, H, 16] x, int64[1] start, int64[1] end) => (float[] out)
  <int64[1] two = {2}, int64[1] last = {-1}> {
  rows = Slice(x, start, end, two)
  active = Relu(rows)
  turned = Transpose<perm = [1, 0, 2, 3]>(active)
  out = Slice(turned, start, end, last)
}"""


def test_a_run_time_slice_keeps_its_other_dimensions_through_a_chain():
    model = parse(CHAIN)
    before = model.SerializeToString()
    assert 3 not in (dims_of(onnx.shape_inference.infer_shapes(model), "rows") or ())
    inferred = infer_shapes(model)
    assert model.SerializeToString() == before
    assert dims_of(inferred, "active") == ["N", 3, None, 16]
    assert dims_of(inferred, "out") == [3, "N", None, None]
    onnx.checker.check_model(inferred, full_check=True)
    assert infer_shapes(inferred) == inferred


@pytest.mark.parametrize(
    "given",
    [
        {"x": [(1, 8), 3, (4, 100), 16]},
        {"x": Spec([(1, 8), None, (4, 100), None])},
        {"N": (1, 8), "H": (4, 100)},
    ],
)
def test_ranges_follow_the_dimensions_and_survive_saving(given):
    saved = infer_shapes(parse(CHAIN), given).SerializeToString()
    ranges = shape_ranges(onnx.load_from_string(saved))
    assert ranges["active"] == Spec([(1, 8), 3, (0, 100), 16])
    assert ranges["out"] == Spec([3, (1, 8), (0, 100), (0, 16)])
    assert ranges["out"].max_bytes == 3 * 8 * 100 * 16 * 4


def test_a_symbol_reaches_the_end_of_a_chain_of_any_length():
    steps = [f"s{i} = Slice(r{i}, start, start, one) r{i + 1} = Relu(s{i})" for i in range(5)]
    model = parse(f"""g (float[N, 9] r0, int64[1] start) => (float[] r5) <int64[1] one = {{1}}> {{
        {" ".join(steps)} }}""")
    # Placeholders at every node are what an exporter leaves that has run onnx's pass already.
    inferred = infer_shapes(onnx.shape_inference.infer_shapes(model), {"N": (1, 4)})
    assert [dims_of(inferred, f"r{i}")[0] for i in range(1, 6)] == ["N"] * 5
    assert shape_ranges(inferred)["r5"] == Spec([(1, 4), (0, 9)])


def test_a_range_gives_an_input_its_rank_and_can_fix_a_size():
    model = parse("""g (float[] x) => (float[] y) <int64[1] a = {0}, int64[1] b = {4}> {
        y = Slice(x, a, b) }""")
    assert dims_of(infer_shapes(model), "y") is None
    assert dims_of(infer_shapes(model, {"x": [(5, 9), 2]}), "y") == [4, 2]


def test_slice_bounds_are_those_of_onnxruntime():
    onnxruntime = pytest.importorskip("onnxruntime")
    bounds = [INT64_MIN, -7, -3, -1, 0, 2, 6]
    cases = [*itertools.product([*bounds, INT64_MAX], bounds, [-2, -1, 1, 3]), (1, INT64_MAX, 1)]
    nodes = [
        f"a{i} = Constant<value_ints = [{start}]>() b{i} = Constant<value_ints = [{end}]>() "
        f"c{i} = Constant<value_ints = [{step}]>() y{i} = Slice(x, a{i}, b{i}, axes, c{i})"
        for i, (start, end, step) in enumerate(cases)
    ]
    outputs = ", ".join(f"float[] y{i}" for i in range(len(cases)))
    model = parse(f"g (float[n] x) => ({outputs}) <int64[1] axes = {{0}}> {{ {' '.join(nodes)} }}")
    real = [run_in_onnxruntime(onnxruntime, model, {"x": np.zeros(n, "f4")}) for n in range(9)]
    for lo, hi in ((0, 8), (1, 2), (2, 5)):
        ranges = shape_ranges(infer_shapes(model, {"n": (lo, hi)}))
        for i, case in enumerate(cases):
            assert ranges[f"y{i}"].bounds == hull(r[i].shape for r in real[lo : hi + 1]), case


@pytest.mark.parametrize(
    ("inputs", "call", "expected"),
    [
        ("int64[1] s", "s, s", [(0, 5), 6, 7]),
        ("int64[k] s", "s, s", [(0, 5), (0, 6), (0, 7)]),
        ("int64[1] s", "s, s, s", [(0, 5), (0, 6), (0, 7)]),
        ("int64[1] s", "zero, four, one, s", [5, (0, 4), 7]),
        ("int64[1] s", 'zero, four, "", s', [(0, 4), 6, 7]),
        ("int64[1] s", "four, s, one", [5, (0, 2), 7]),
    ],
)
def test_what_is_known_of_a_slice_is_used(inputs, call, expected):
    model = parse(f"""g (float[5, 6, 7] x, {inputs}) => (float[] y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] four = {{4}}> {{
        y = Slice(x, {call}) }}""")
    assert shape_ranges(infer_shapes(model, {}))["y"] == Spec(expected)


@pytest.mark.parametrize("size", ["4", "n"])
@pytest.mark.parametrize("end", [INT64_MAX, 2**31 - 1])
@pytest.mark.parametrize("constant", ["b", "c"])
def test_a_backward_slice_to_the_largest_integer_is_left_open(size, end, constant):
    model = parse(f"""g (float[{size}, 2] x) => (int64[] y)
        <int64[1] a = {{-1}}, int64[1] b = {{{end}}}, int64[1] zero = {{0}}> {{
        c = Constant<value_ints = [{end}]>()
        rows = Slice(x, a, {constant}, zero, a)
        y = Shape(rows) }}""")
    inferred = infer_shapes(model, {"n": (1, 4)} if size == "n" else {})
    assert shape_ranges(inferred)["rows"] == Spec([(0, 4), 2])
    assert inferred.graph.node == model.graph.node
    if size == "n":  # Given the size, ONNX Runtime runs onnx's inference and contradicts itself.
        runtime, feeds = pytest.importorskip("onnxruntime"), {"x": np.zeros((4, 2), "f4")}
        assert run_in_onnxruntime(runtime, inferred, feeds)[0].tolist() == [4, 2]


def test_the_first_version_of_slice_has_attributes():
    text = "g (float[n, 9] x) => (float[] y) { y = Slice<starts=[1], ends=[4], axes=[0]>(x) }"
    assert shape_ranges(infer_shapes(parse(text, 9), {"n": (2, 9)}))["y"] == Spec([(1, 3), 9])


def test_a_spatial_transformer_whose_size_comes_from_another_tensor():
    model = parse("""
    g (float[N, 3, H, W] x, float[N, 2, 3] theta) => (float[] y)
      <int64[1] zero = {0}, int64[1] three = {3}, int64 two = {2}, int64[1] ten = {10}> {
      shape = Shape(x)
      front = Slice(shape, zero, three)
      size = Concat<axis = 0>(front, ten)
      grid = AffineGrid(theta, size)
      y = GridSample(x, grid)
    }""")
    inferred = infer_shapes(model, {"N": (1, 4), "H": (8, 64)})
    assert dims_of(inferred, "y") == ["N", 3, "H", 10]
    assert shape_ranges(inferred)["grid"] == Spec([(1, 4), (8, 64), 10, 2])


def test_an_affine_grid_of_unknown_size_still_has_a_rank():
    model = parse("g (float[2, 3, 4] t, int64[k] size) => (float[] y) { y = AffineGrid(t, size) }")
    assert dims_of(infer_shapes(model), "y") == [2, None, None, None, 3]


def test_grid_sample_takes_what_either_input_knows():
    model = parse(
        "g (float[] x, float[B, 5, 6, 2] grid) => (float[] y) { y = GridSample(x, grid) }"
    )
    assert dims_of(infer_shapes(model), "y") == ["B", None, 5, 6]
    ranges = {"x": [(2, 4), 3, 8, 8], "B": (3, 8)}
    assert shape_ranges(infer_shapes(model, ranges))["y"] == Spec([(3, 4), 3, 5, 6])


def test_a_detector_head_is_bounded_by_its_suppression():
    model = parse("""
    g (float[1, 16, H, W] features, float[1, N, 4] boxes, float[1, 3, N] scores) => (float[] y)
      <int64[1] limit = {20}, int64 zero = {0}, int64 two = {2}> {
      kept = NonMaxSuppression(boxes, scores, limit)
      images = Gather<axis = 1>(kept, zero)
      indices = Gather<axis = 1>(kept, two)
      all = Gather(boxes, zero)
      rois = Gather(all, indices)
      y = RoiAlign<output_height = 7, output_width = 5>(features, rois, images)
    }""")
    assert shape_ranges(infer_shapes(model, {}))["y"] == Spec([(0, 60), 16, 7, 5])
    assert shape_ranges(infer_shapes(model, {"N": (1, 8)}))["kept"] == Spec([(0, 24), 3], "int64")


@pytest.mark.parametrize(("limit", "rows"), [(", limit", (0, 30)), ("", 0)])
def test_suppression_with_a_run_time_limit_or_none(limit, rows):
    model = parse(f"""g (float[1, 10, 4] b, float[1, 3, 10] s, int64[1] limit) => (int64[] y) {{
        y = NonMaxSuppression(b, s{limit}) }}""")
    assert shape_ranges(infer_shapes(model, {}))["y"].shape == (rows, 3)


def test_branches_are_entered_and_may_be_invalid():
    model = parse("""
    g (float[4, 6] x, int64[1] s, bool c) => (float[] y, float[] z)
      <int64[1] zero = {0}, int64[1] nine = {9}> {
      y = If(c) <then_branch = a () => (float[] p) { p = Slice(x, s, s, zero) },
                 else_branch = b () => (float[] q) { q = Slice(x, zero, s) }>
      z = If(c) <then_branch = a () => (float[] p) { p = Slice(x, s, s, nine) },
                 else_branch = b () => (float[] q) { q = Identity(x) }>
    }""")
    assert dims_of(infer_shapes(model), "y") == [None, 6]


def test_weights_come_back_unchanged(rng):
    model = parse("g (float[n, 64] x) => (float[] y) { y = MatMul(x, w) }")
    weights = rng.random((64, 32), "f4")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    inferred = infer_shapes(model)
    assert dims_of(inferred, "y") == ["n", 32]
    np.testing.assert_array_equal(
        onnx.numpy_helper.to_array(inferred.graph.initializer[0]), weights
    )


@pytest.mark.parametrize("dynamo", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_model_exported_from_torch(dynamo):
    torch = pytest.importorskip("torch")
    onnxruntime = pytest.importorskip("onnxruntime")

    class Crop(torch.nn.Module):
        def forward(self, x, like):
            return torch.relu(x[:, :, 1 : like.shape[0]])[..., ::2]

    axes = {"x": {0: "batch"}, "like": {0: "n"}}
    dynamic = {"dynamic_shapes" if dynamo else "dynamic_axes": axes}
    example = torch.zeros(2, 3, 12, 16), torch.zeros(5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names = {"input_names": ["x", "like"], "output_names": ["y"]}
        program = torch.onnx.export(
            Crop().eval(),
            example,
            None if dynamo else (file := io.BytesIO()),
            dynamo=dynamo,
            **names,
            **dynamic,
        )
    model = program.model_proto if dynamo else onnx.load_from_string(file.getvalue())
    inferred = infer_shapes(model, {"batch": (1, 4)})
    spec = shape_ranges(inferred)["y"]
    assert spec == Spec([(1, 4), 3, (0, 11), 8])
    feeds = {"x": np.zeros((4, 3, 12, 16), "f4"), "like": np.zeros(7, "f4")}
    assert contains(spec, run_in_onnxruntime(onnxruntime, inferred, feeds)[0].shape)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": [1]}, r"must name inputs or their symbolic dimensions \(H, N, end, start, x\)"),
        ({"x": [1, 3]}, r"input_ranges\['x'\] must fit"),
        ({"x": [1, (4, 5), 1, 16]}, r"input_ranges\['x'\] must fit"),
        ({"N": 9, "x": [(1, 8), 3, 1, 16]}, "no size for 'N'"),
        ([1], "input_ranges must be a dict"),
    ],
)
def test_bad_ranges_are_named(given, message):
    with pytest.raises(foveal.Error, match=f"^infer_shapes: .*{message}"):
        infer_shapes(parse(CHAIN), given)


def test_bad_models_are_named():
    with pytest.raises(foveal.UnsupportedType, match=r"model must be an onnx\.ModelProto, got str"):
        infer_shapes("model.onnx")
    with pytest.raises(foveal.InvalidArgument, match="Slice node 'rows': Slice: axes must be"):
        infer_shapes(parse(CHAIN.replace("{2}", "{7}")))
    with pytest.raises(foveal.InvalidArgument, match=r"'out' is declared as \(5, 1, 1, 1\)"):
        infer_shapes(parse(CHAIN.replace("float[] out", "float[5, 1, 1, 1] out")))
