"""A site's cards reach that site, and nobody else's."""

import pytest

from hardwon.scopes import home, hosts_in_urls, parse_scope, site, with_parents
from tests.support import refund_run


@pytest.mark.parametrize(
    ("host", "parents"),
    [
        ("a.portal.example.com", ["portal.example.com", "example.com"]),
        ("shop.example.co.uk", ["example.co.uk"]),
        ("bob.vercel.app", []),
        ("docs.bob.github.io", ["bob.github.io"]),
        ("bucket.s3.amazonaws.com", []),
        ("s3.amazonaws.com", []),
        ("wiki.corp.internal", ["corp.internal"]),
        ("10.0.0.7", []),
    ],
)
def test_a_site_inherits_only_from_its_own_owner(host, parents):
    assert with_parents([site(host)]) == tuple(map(site, [host, *parents]))


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("https://baz.com", "https://baz.com/x"),
        ("HTTP://www.Baz.com:8080/a?b=c", "https://baz.com"),
        ("site:bar.com/login", "https://bar.com/login"),
        ("site:localhost:3000", "http://localhost:3000/"),
        ("site:*.bar.com.", "https://bar.com"),
    ],
)
def test_a_site_has_the_scope_that_its_urls_give_however_it_is_written(written, url):
    assert [home(parse_scope(written))] == [site(host) for host in hosts_in_urls(url)]


@pytest.mark.parametrize("scope", ["repo:acme/shop", "db:main:5432", "site:my shop", "general"])
def test_other_scopes_are_their_own_home(scope):
    assert home(scope) == scope


def test_cards_under_an_older_spelling_stay_in_reach():
    assert with_parents([parse_scope("site:app.bar.com/login")]) == (
        "site:app.bar.com/login",
        "site:app.bar.com",
        "site:bar.com",
    )


def test_a_stranger_on_the_same_platform_gets_nothing(store):
    store.cards.add("Sign in with the team account.", scope="site:vercel.app")
    assert store.recall("Sign in at https://vercel.app").prompt
    assert not store.recall("Sign in at https://bob.vercel.app").prompt


@pytest.mark.parametrize("written", ["https://bar.com", "site:bar.com/login", "site:bar.com:3000"])
def test_a_card_is_served_on_its_site_however_the_scope_was_written(store, written):
    store.cards.add("Accept the terms first.", scope=written)
    store.learn(refund_run("r", scopes=[written]))
    assert {card.scope for card in store.cards.list(scope=written)} == {"site:bar.com"}
    for recall in store.recall("Refund it at https://bar.com:3000/login"), store.recall("Refund it", scopes=[written]):
        assert "Accept the terms" in recall.prompt
        assert "settle" in recall.prompt


def test_a_card_that_a_release_stored_under_a_path_is_still_listed_and_served(store, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr("hardwon.cards.service.home", lambda scope: scope)
        card = store.cards.add("Accept the terms first.", scope="site:bar.com/login")
    assert card.scope == "site:bar.com/login"
    assert store.cards.list(scope="site:bar.com/login") == [card]
    assert "Accept the terms" in store.recall("Sign in", scopes=["site:bar.com/login"]).prompt
