import json
import math

from foveal._run.report import Report
from foveal._takeover.ledger import SCREENED
from foveal._takeover.settings import Settings


def report(*entries, cpu_seconds=10, **settings):
    return Report([(key, value) for *key, value in entries], cpu_seconds, Settings(**settings))


def served(name, calls, seconds):
    return (name, "calls", "", calls), (name, "seconds", "", seconds)


def verified(name, calls, ours, theirs):
    fields = {"verified": calls, "verified_seconds": ours, "original_seconds": theirs}
    return *served(name, calls, ours), *((name, field, "", n) for field, n in fields.items())


def test_time_is_a_share_of_the_run():
    text = report(*served("resize", 1200, 1.5), *served("resize", 300, 1)).text(None)
    assert "served 1,500 calls in 2.50 s, which is 25.0% of the run's 10.00 s of CPU time" in text
    assert "little" not in text


def test_it_says_when_there_was_little_or_nothing_to_do():
    assert "there was little to do" in report(*served("resize", 1, 0.01)).text(None)
    assert "no call was served" in report(("resize", "declined", "mode I", 2)).text(None)


def test_declines_that_cost_nothing_take_one_line():
    both = report(("clone", SCREENED, "too small", 9000), ("resize", "declined", "mode I", 2))
    assert "mode I (2)" in both.text(None)
    assert "clone" not in both.text(None)
    assert "nothing to gain on them: 9,000 calls" in both.text(None)
    assert json.loads(both.json())["rows"]["clone"]["reasons"] == {"too small": 9000}


def test_no_speed_up_rests_on_a_few_calls():
    timed = report(*verified("once", 1, 0.1, 0.7), *verified("often", 50, 0.1, 0.4), verify=True)
    assert "4.0x" in timed.text(None)
    assert "7.0x" not in timed.text(None)
    assert json.loads(timed.json())["rows"]["once"]["speedup"] is None


def test_json_holds_no_infinity():
    wrong = report(*served("nms", 1, 1), ("nms", "max_difference", "", math.inf))
    assert "Infinity" not in wrong.json()


def test_a_misspelt_skip_is_named():
    text = report(*served("resize", 0, 0), skip=frozenset({"resize", "PIL", "resiez"})).text(None)
    assert text.count("to skip") == 1
    assert "nothing called resiez" in text
