import json

import numpy as np
import pytest
from click.testing import CliRunner

import foveal
from foveal._bench import report
from foveal._bench.measure import measure
from foveal._bench.summary import geometric_means
from foveal._bench.worker import Job
from foveal._bench.workload import Case, Peer, Target, equal, within
from foveal._cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_help_lists_the_commands():
    assert all(name in run("--help").output for name in ("run", "scan", "bench", "info"))


def test_info_shows_the_registry():
    info = json.loads(run("info", "--json").output)
    assert info["simd"] == foveal.build_info()["simd"]
    nms = next(op for op in info["operators"] if op["name"] == "nms")
    assert nms["dtypes"] == ["float16", "bfloat16", "float32", "float64"]
    assert all(op["name"] in run("info").output for op in info["operators"])


def test_bench_measures_a_row_with_both_allocators(tmp_path):
    """This row's only peer is Pillow, which spares each process the import of torch."""
    pytest.importorskip("PIL.Image").new("RGB", (8, 8)).save(tmp_path / "photo.jpg")
    result = run("bench", "--json", "--rounds", "1", "--photos", tmp_path, "probe, from memory")
    rows = json.loads(result.output)["rows"]
    assert [row["allocator"] for row in rows] == ["warm", "default"]
    assert [peer["agrees"] for row in rows for peer in row["peers"]] == [True, True]
    assert all(row["seconds"] > 0 for row in rows)


def test_the_peers_of_an_nms_row_agree():
    pytest.importorskip("torchvision")
    ((_, workload),) = Job(["nms, 100 clustered"], 1, 1, None, "warm").workloads()
    assert {peer["agrees"] for peer in measure(workload.prepare(), rounds=1)["peers"]} == {True}


def test_bench_refuses_a_pattern_that_matches_nothing():
    result = run("bench", "no such row")
    assert result.exit_code == 2
    assert "no workload matches no such row" in result.output


def test_bench_marks_wrong_results_and_missed_targets():
    peers = [Peer("same", lambda: [1], equal), Peer("other", lambda: [2], equal)]
    case = Case(lambda: [1], peers, [Target(float("inf"), ("same",)), Target(1, ("absent",))])
    row = {"suite": "test", "name": "row", "allocator": "warm", **measure(case, rounds=1)}
    verdicts = list(report.tabulate([row]).columns[6].cells)
    assert verdicts == ["infx MISSED", "RESULTS DIFFER"]


@pytest.mark.parametrize(
    ("theirs", "agrees"),
    [([0, 254], True), ([255, 255], False), ([0, np.nan], False), ([0], False)],
)
def test_agreement_within_a_tolerance(theirs, agrees):
    assert within(1)(np.uint8([1, 255]), theirs) == agrees


def test_bench_gives_no_verdict_on_a_yardstick():
    case = Case(lambda: [1], [Peer("memcpy", lambda: [2], None)])
    assert '"agrees": null' in json.dumps(measure(case, rounds=1))


def test_the_fastest_peer_is_never_a_yardstick(monkeypatch):
    monkeypatch.setattr("foveal._bench.measure.median_seconds", lambda *_: [1, 8, 4, 0.5])
    peers = [Peer("slow", list, equal), Peer("fast", list, equal), Peer("memcpy", list, None)]
    row = {"suite": "test", "name": "row", "allocator": "warm", **measure(Case(list, peers), 1)}
    assert list(report.tabulate([row]).columns[3].cells) == ["slow", "fast *", "memcpy"]


def test_bench_takes_the_geometric_mean_against_the_fastest_peers():
    def row(suite, speedup, allocator="warm", fastest="fast"):
        peers = [{"name": "slow", "speedup": 100}, {"name": "fast", "speedup": speedup}]
        return {"suite": suite, "allocator": allocator, "peers": peers, "fastest_peer": fastest}

    rows = [
        row("sampling", 2),
        row("sampling", 8),
        row("layout", 32),
        row("layout", 1, fastest=None),
    ]
    rows += [{"suite": "jpeg", "allocator": "warm", "skipped": "why"}, row("layout", 1, "default")]
    assert list(map(report.describe_mean, geometric_means(rows, {"sampling"}))) == [
        "sampling: 4x over 2 row(s), 5.5x MISSED",
        "layout: 32x over 1 row(s)",
        "all: 8x over 3 row(s)",
    ]


def test_only_a_whole_suite_is_held_to_its_mean():
    assert Job(["sampling:", "nms, 100"], 1, 1, None, "both").judged_suites() == {"sampling"}
    assert Job(["sampling:"], 2, 1, None, "both").judged_suites() == set()
