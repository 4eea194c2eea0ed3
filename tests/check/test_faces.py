import asyncio

import pytest

import hardwon
from hardwon import Step
from hardwon.cards import recalls
from hardwon.client import Client
from tests.check.support import REPO, instructed, objection
from tests.decisions.support import Words
from tests.server.support import Api
from tests.support import refund_run

BAN, CALL = "Never run `go test`.", ("bash", {"command": "go test"})


def recorded(store, id):
    with store._context.read() as session:
        return recalls.get(session, id)


@pytest.fixture(params=["store", "client"])
def face(request, store):
    if request.param == "store":
        yield store
        return
    api = Api(store)
    with Client(str(api.base_url), token=api.tokens["admin"], http_client=api, deadline_seconds=60) as client:
        yield client


def test_a_task_is_told_once_and_may_repeat_the_call(store, face):
    instructed(store, BAN)
    with face.task("Mend the parser", scopes=REPO) as task:
        assert BAN in task.check(*CALL)
        assert task.check(*CALL) == ""
        assert BAN in task.check("bash", {"command": "go test ./parser"})
        assert task.check("bash", {"command": "make test"}) == ""


def test_a_tasks_own_steps_count(store, face):
    store.learn([refund_run("a", 17), refund_run("b", 18)])
    with face.task("Refund orders 3 and 4", scopes=["service:shop"]) as task:
        task.step("settle", {"order": 3}, error="500")
        assert task.check("refund", {"order": 3})
        task.step("settle", {"order": 4}, result="ok")
        assert task.check("refund", {"order": 4}) == ""


def test_only_an_objection_is_recorded(store, face):
    (card,) = instructed(store, BAN).cards.list(kind="instruction")
    row = recorded(store, face.check(*CALL, scopes=REPO).id)
    assert (row["kind"], row["arm"], row["cards"][0][0]) == ("check", "shown", card.id)
    assert face.check("bash", {"command": "ls"}, scopes=REPO) == hardwon.Recall("", "")
    assert face.check(*CALL, scopes=REPO, record=False).id == ""


@pytest.mark.parametrize(
    "wrong", [{"earlier": [{"tool": "ls"}]}, {"earlier": Step("ls"), "task": None}, {"earlier": 3}]
)
def test_bad_input_is_named(face, wrong):
    with pytest.raises(hardwon.InvalidInput):
        face.check(*CALL, **wrong)


@pytest.mark.parametrize(("settings", "arm"), [({"mode": "shadow"}, "shadow"), ({"holdout": 1}, "holdout")])
def test_a_withheld_objection_is_recorded_and_not_shown(open_quiet, settings, arm):
    store = instructed(open_quiet(**settings), BAN)
    found = store.check(*CALL, scopes=REPO)
    assert (found.prompt, found.withheld, recorded(store, found.id)["arm"]) == ("", True, arm)
    with store.task("Mend the parser", scopes=REPO) as task:
        assert task.check(*CALL) == ""


def test_a_held_out_task_is_not_stopped(open_quiet):
    held_out = open_quiet(holdout=1).recall("Mend the parser", scopes=REPO)
    store = instructed(open_quiet(), BAN)
    assert objection(store, "go test", recall_id=held_out.id) == ""
    assert objection(store, "go test")


def test_in_approve_mode_only_an_approved_card_objects(open_quiet):
    store = instructed(open_quiet(mode="approve"), BAN)
    assert objection(store, "go test") == ""
    store.cards.approve(store.cards.list(kind="instruction")[0].id)
    assert objection(store, "go test")


def test_a_check_embeds_nothing(store, monkeypatch):
    instructed(store, BAN)
    monkeypatch.setattr(Words, "embed", lambda *_: pytest.fail("embedded"))
    assert objection(store, "go test")


def test_the_async_faces_check_too(store, location):
    instructed(store, BAN)

    async def checks():
        async with hardwon.AsyncStore(location, embedder=Words()) as opened, opened.task("Mend", scopes=REPO) as task:
            return (await opened.check(*CALL, scopes=REPO)).prompt, await task.check(*CALL), await task.check(*CALL)

    assert [BAN in text for text in asyncio.run(checks())] == [True, True, False]
