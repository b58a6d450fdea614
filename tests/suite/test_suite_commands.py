"""`lanewise test`, `bench` and `diff`, as a user calls them."""

import json
import re
from pathlib import Path

import pytest

from support.command import lanewise, refusal, start


def write_report(path: str, seconds: dict[str, float], device: str = "a card") -> None:
    rows = [{"name": name, "seconds": time} for name, time in seconds.items()]
    report = {"format": "lanewise-bench", "version": 1, "device": {"description": device}}
    Path(path).write_text(json.dumps({**report, "rows": rows}))


def test_test_ends_with_its_counts() -> None:
    lines = lanewise("test baseline-01,baseline-07 --verbose --jobs 1").splitlines()
    assert lines[1] == "ok    baseline-01: arange f32 1024"
    assert lines[-1] == "2 passed, 0 failed, 0 skipped"


def test_test_runs_every_combination_of_tunings() -> None:
    output = lanewise("test --tune simt=0,1 --tune wide_index=1 baseline-01 --verbose")
    assert "simt=0 wide_index=1" in output
    assert "simt=1 wide_index=1" in output
    assert output.endswith("2 passed, 0 failed, 0 skipped\n")


def test_tiers_are_chosen_by_flags() -> None:
    standard, full, huge = (
        set(lanewise(f"test --list {flag}").splitlines()) for flag in ("", "--full", "--huge")
    )
    assert standard < full
    assert huge
    assert not huge & full


@pytest.mark.parametrize("command", ["test", "bench"])
def test_bad_filters_and_tunings_are_refused(command: str) -> None:
    assert "matches 'no-such-row'" in refusal(f"{command} no-such-row")
    assert "sort.block=1024,2048" in refusal(f"{command} --tune simt", status=2)


def test_bench_writes_a_report_that_diff_reads() -> None:
    assert "GB/s" in lanewise("bench launch --tune wide_index=0,1 --json a.json")
    report = json.loads(Path("a.json").read_text())
    assert (report["format"], report["version"]) == ("lanewise-bench", 1)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", report["date"])
    assert report["device"]["description"]
    assert [row["tuning"] for row in report["rows"]] == [{"wide_index": 0}, {"wide_index": 1}]
    assert "0 slower, 0 faster, 2 within 5%" in lanewise("diff a.json a.json")


def test_bench_refuses_an_unwritable_report_before_it_measures() -> None:
    assert "absent/a.json" in refusal("bench --json absent/a.json")


def test_bench_can_skip_its_first_rows() -> None:
    names = lanewise("bench --list").splitlines()
    assert lanewise("bench --list --skip 2").splitlines() == names[2:]


def test_quick_bench_has_every_family() -> None:
    names = lanewise("bench --quick --list")
    for op in ("arange", "argmax", "sort", "fill_random", "permute_021", "matmul", "attention"):
        assert f": {op} " in names


def test_diff_fails_only_past_the_threshold() -> None:
    write_report("old.json", {"a": 100e-6, "b": 100e-6})
    write_report("new.json", {"a": 108e-6, "b": 50e-6}, device="another card")
    result = start("diff old.json new.json")
    assert result.returncode == 1
    assert re.search(r"a +100.00 us +108.00 us +\+8.0% +SLOWER", result.stdout.decode())
    output = lanewise("diff old.json new.json --threshold 10")
    assert "The devices differ" in output
    assert "0 slower, 1 faster, 1 within 10%" in output


def test_diff_refuses_what_it_cannot_compare() -> None:
    write_report("a.json", {"a": 1})
    write_report("b.json", {"b": 1})
    Path("text.json").write_text("hello")
    assert "no row in common" in refusal("diff a.json b.json")
    assert "absent.json: No such file" in refusal("diff a.json absent.json")
    assert "is a folder" in refusal("diff . a.json")
    assert "text.json is not a valid report" in refusal("diff a.json text.json")
    for threshold in ("-1", "nan", "much"):
        assert "--threshold" in refusal(f"diff a.json a.json --threshold={threshold}", status=2)
