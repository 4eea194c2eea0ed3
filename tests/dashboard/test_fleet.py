"""The dashboard of a central server, whose runs are on its sidecars."""

import pytest

from tests.dashboard.support import Html, Visitor
from tests.fleet.support import Fleet, node
from tests.support import refund_run


@pytest.fixture
def fleet(new_location, clock, backend):
    with Fleet(new_location, clock, backend) as made:
        yield made


@pytest.fixture
def pod(fleet):
    made = fleet.open()
    made.learn(refund_run("a"))
    fleet.settle(made)
    return made


def test_central_explains_a_card_by_runs_that_stay_on_their_nodes(fleet, pod):
    admin, (card,) = Visitor(fleet.central, "admin"), fleet.central.cards.list()
    assert "The runs are on other nodes" in admin.read("/")
    page = Html(admin.open(f"/cards/{card.id}"))
    assert f"stay on node {node(pod)}" in page.text and "Calling settle(order) first got past it" in page.text
    assert not [link for link in page.all("a") if "/traces/run" in link["href"]]
    assert "runs of other nodes" in admin.follow(page, "1 run").text


def test_handing_back_and_undoing_at_central_reach_the_sidecars(fleet, pod):
    admin, (card,) = Visitor(fleet.central, "admin"), fleet.central.cards.list()

    def on_the_pod(path, **form):
        page = Html(admin.submit(path, **form))
        fleet.settle(pod)
        return page, pod.cards.get(card.id)

    assert on_the_pod(f"/cards/{card.id}/edit", text="Ask.", outcome="success", version=1)[1].text == "Ask."
    page, returned = on_the_pod(f"/cards/{card.id}/hand-back")
    assert (returned.text, returned.author) == (card.text, "learner")
    assert on_the_pod("/review", verdict="archive", picked=page.field("picked"))[1].status == "archived"
    assert on_the_pod("/review/undo", verdict="archive", picked=page.field("picked"))[1].status == "active"


def test_an_error_that_another_node_met_first_is_a_repeat(fleet, pod):
    fleet.clock.advance(hours=1)
    other = fleet.open()
    fleet.settle(other)
    other.learn(refund_run("b", 18))
    assert "1 that an earlier run had met" in Visitor(other, "read").read("/")
