"""A site's cards reach that site, and nobody else's."""

import pytest

from hardwon.scopes import home, hosts_in_urls, parse_scope, site, with_parents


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
