"""The page of `hardwon replay --html`."""

import json
from types import SimpleNamespace

import pytest

from hardwon.handout import page
from hardwon.replay import replay
from tests.check.support import bash, session
from tests.dashboard.support import Html
from tests.support import command, refund_run

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


def replayed(store, runs):
    played = []
    report = replay(store, runs, on_run=played.append)
    return Html(SimpleNamespace(text=page(report, played, store.cards.list())))


def test_it_shows_the_repeats_the_costs_the_cards_and_the_stops(store):
    runs = [refund_run(f"r{n}", 7700 + n, started_at=f"2025-12-0{n + 1}T10:00:00Z") for n in range(3)]
    runs += [session("told", "Never run `go test`.", bash("ls"), metadata={"operator": True})]
    runs += [session("did", "Mend it for Quillhaven", bash("go test ./..."), bash("go test ./cmd"))]
    text = replayed(store, runs).text
    assert "Repeats 67% 2 had been met by an earlier run" in text
    assert "Run 1 (2025-12-01) 1 0 0 Run 2 (2025-12-02) 1 1 1" in text
    assert "refund 409 order not settled service:shop 3 3" in text
    assert "Call settle(order) first. recovery, 3 runs" in text
    assert "and 1 of 5 successful runs" in text and "Never run go test . 0 0 1 0" in text
    assert "Quillhaven" not in text and "770" not in text


def test_it_needs_no_other_file_and_users_text_stays_text(store):
    found = replayed(store, [refund_run(f"r{n}", n, scopes=["repo:<script src=x>"]) for n in range(2)])
    assert "repo:<script src=x>" in found.text
    assert not [tag for tag, attributes in found.tags if tag == "script" or {"src", "href"} & set(attributes)]


def test_runs_that_teach_nothing_get_a_page_that_says_so(store):
    text = replayed(store, [session("a", "Look", bash("ls"))]).text
    assert "These runs proved no lesson" in text and "It would have stopped no call" in text


@pytest.mark.slow
def test_the_command_writes_the_page_and_never_over_a_log(tmp_path, backend):
    log, written = tmp_path / "runs.jsonl", tmp_path / "replay.html"
    log.write_text(content := "\n".join(json.dumps(refund_run(f"r{n}", n)) for n in range(2)))
    assert "is no page" in command("replay", "--html", log, log).stderr and log.read_text() == content
    assert "no folder" in command("replay", log, "--html", tmp_path / "gone" / "a.html").stderr
    assert json.loads(command("replay", log, "--html", written, "--json").stdout)["repeats"] == 1
    assert "409 order not settled" in written.read_text(encoding="utf-8")
