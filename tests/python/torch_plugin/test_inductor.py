"""Graphs that hold only our operators need no C++ compiler, which would take many seconds."""

import functools

import pytest
import torch
import torch._inductor.config
import torch.nn.functional as F

import foveal
from support.plugin import assert_same, gradients, reasons, served

pytestmark = pytest.mark.filterwarnings("error::foveal.MismatchWarning")

COMPILE = "torch.compile"
AS_FAST = "the original is as fast"


@pytest.fixture(autouse=True)
def _own_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch.compiler.reset()
    # Inductor would compile a program for each instruction set, to see which it can use.
    with torch._inductor.config.patch({"cpp.vec_isa_ok": True}):
        yield


@pytest.fixture
def graphs(monkeypatch):
    """What reaches Inductor, and so its caches. Each graph then runs through AOTAutograd alone."""
    seen = []

    def record(graph, inputs, **_):
        seen.append(graph.code)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", record)
    return seen


def warp(x, grid):
    return F.grid_sample(x, grid, padding_mode="border", align_corners=False)


def enlarge(x):
    return F.interpolate(x, scale_factor=2.5, mode="bilinear")


def test_inductor_calls_our_kernels():
    x, grid = torch.rand(2, 4, 9, 10), torch.rand(2, 7, 8, 2) * 2 - 1
    expected = gradients(lambda x, grid: enlarge(warp(x, grid)), x, grid)
    with foveal.enabled(thresholds=False, verify=True):
        compiled = torch.compile(lambda x, grid: enlarge(warp(x, grid)), fullgraph=True)
        assert_same(gradients(compiled, x, grid), expected, atol=1e-4)
    assert served(COMPILE) == 2
    for name in ("aten::grid_sampler_2d", "aten::upsample_bilinear2d"):
        assert served(name) == served(f"{name}_backward") == 1
    assert_same(gradients(compiled, x, grid), expected, atol=1e-4)  # It outlives the hooks.


@pytest.mark.parametrize(
    "resize",
    [
        enlarge,
        torch.nn.Upsample(scale_factor=(2, 1), mode="bicubic", align_corners=True),
        lambda x: F.interpolate(x, (x.shape[2] * 2, 5), mode="bilinear"),
        lambda x: F.interpolate(x.mT, x.shape[2:], mode="bicubic"),
        lambda x: F.interpolate(x[None], 7, mode="trilinear"),
    ],
    ids=lambda _: "",
)
def test_sizes_and_layouts(resize, graphs):
    inputs = torch.rand(2, 3, 6, 9), torch.rand(2, 8, 5, 3).permute(0, 3, 1, 2)
    expected = [gradients(resize, x) for x in inputs]
    with foveal.enabled(thresholds=False):
        compiled = torch.compile(resize, fullgraph=True)
        results = [gradients(compiled, x) for x in inputs]
    assert_same([result for result, _ in results], [result for result, _ in expected], atol=1e-5)
    # With or without foveal, a compiled gradient takes the strides of the forward pass.
    torch.testing.assert_close(results, expected, atol=1e-5, rtol=1e-5)
    assert ["foveal" in graph for graph in graphs] == [True, True]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: F.interpolate(x, scale_factor=2), AS_FAST),
        (lambda x: enlarge(x)[:, :1], AS_FAST),
        (
            lambda x: F.interpolate(x.repeat(1, 4, 1, 1), 60, mode="bilinear"),
            AS_FAST,
        ),
        (lambda x: enlarge(x.permute(0, 3, 1, 2)), AS_FAST),
        (lambda x: F.conv2d(enlarge(x).relu(), x[..., :1, :1]), AS_FAST),
        (lambda x: enlarge(x.bfloat16()), "a dtype that foveal does not serve"),
        (lambda x: enlarge(x[..., :4, :4]), "too small to gain"),
        (lambda x: torch.vmap(enlarge)(x[None]), "a torch.func transform"),
        (lambda x: torch.func.jvp(enlarge, (x,), (x,)), "a torch.func transform"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_left_to_inductor(function, reason, graphs):
    with foveal.enabled():
        torch.compile(function, fullgraph=True)(torch.rand(1, 4, 64, 64))
    assert reasons(COMPILE) == {reason: 1}
    assert ["foveal" in graph for graph in graphs] == [False]


def test_a_function_that_the_program_has_replaced_runs(graphs, monkeypatch):
    x, theirs = torch.rand(1, 2, 4, 4), F.interpolate

    @torch.compiler.allow_in_graph
    @functools.wraps(theirs)
    def negated(*arguments, **keywords):
        return -theirs(*arguments, **keywords).abs()

    monkeypatch.setattr(F, "interpolate", negated)
    with foveal.enabled(thresholds=False):
        assert torch.compile(enlarge, fullgraph=True)(x).max() <= 0


def test_no_graph_that_is_kept_for_other_processes_holds_our_operators(monkeypatch):
    class Model(torch.nn.Module):
        def forward(self, x, grid):
            return enlarge(warp(x, grid))

    inputs = torch.rand(2, 4, 9, 10), torch.rand(2, 7, 8, 2)
    with foveal.enabled(thresholds=False):
        for strict in (False, True):
            assert "foveal" not in str(torch.export.export(Model(), inputs, strict=strict).graph)
        monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", lambda graph, *_, **__: graph)
        with torch._functorch.config.patch(bundled_autograd_cache=True):
            torch.compile(Model())(*inputs)
    assert reasons(COMPILE) == {"code that is compiled ahead of time": 2}


@pytest.mark.slow
def test_the_caches_keep_the_two_graphs_apart():
    from torch._inductor.utils import run_and_get_code

    inputs = torch.rand(2, 4, 9, 10), torch.rand(2, 7, 8, 2)

    def uses_foveal():
        torch.compiler.reset()
        result, (code,) = run_and_get_code(torch.compile(warp), *inputs)
        assert_same(result, warp(*inputs), atol=1e-5)
        return "foveal_compiled" in code

    for _ in range(2):
        with foveal.enabled(thresholds=False):
            assert uses_foveal()
        assert not uses_foveal()
