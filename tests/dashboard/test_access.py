import pytest

from hardwon.db import events
from hardwon.server import dashboard
from hardwon.server.app import create_app
from hardwon.server.tokens import create_token, revoke_token
from tests.dashboard.support import LISTS, Html, Visitor, fill

WORDS = "zanzibar"


@pytest.fixture
def filled(store):
    return fill(store, WORDS)


def changes_made(store):
    with store._context.read() as session:
        return [event.kind for event in events.since(session, limit=100_000) if not event.kind.startswith("TOKEN")]


def routes(method):
    return {route.path for router in dashboard.SIGNED_IN for route in router.routes if method in route.methods}


@pytest.mark.slow
def test_every_route_needs_a_session_its_role_and_the_forms_token(store, filled):
    assert set(filled.pages) == routes("GET")
    assert {*filled.changes, "/recall"} == routes("POST")
    nobody, reader, writer, admin = (Visitor(store, role, app=create_app) for role in (None, "read", "write", "admin"))
    before = changes_made(store)

    for path, query in filled.pages.values():
        response = nobody.open(path, **query)
        assert response.url.path == "/dashboard/sign-in"
        assert WORDS not in Html(response).text
        assert reader.open(path, **query).status_code == (403 if path.endswith(("/new", "/edit")) else 200)
    for role, path, form in [*filled.changes.values(), ("read", "/recall", {}), ("read", "/sign-out", {})]:
        assert nobody.submit(path, **form).url.path == "/dashboard/sign-in"
        for weak in {"read": [], "write": [reader], "admin": [reader, writer]}[role]:
            assert weak.submit(path, **form).status_code == 403
        for csrf in ("", "é", writer.csrf):
            assert admin.submit(path, **form, csrf=csrf).status_code == 403
        data, elsewhere = {**form, "csrf": admin.csrf}, {"Sec-Fetch-Site": "same-site"}
        assert admin.post(f"/dashboard{path}", data=data, headers=elsewhere).status_code == 403
    assert changes_made(store) == before

    for role, path, form in filled.changes.values():
        response = {"write": writer, "admin": admin}[role].submit(path, **form)
        assert (response.status_code, len(Html(response).all("div", role="status"))) == (200, 1), path
        assert len(changes_made(store)) > len(before), path
        before = changes_made(store)


def test_another_tenant_can_neither_see_nor_change_anything(store, filled):
    stranger, before = Visitor(store, "admin", tenant="other"), changes_made(store)
    for route, (path, query) in filled.pages.items():
        response = stranger.open(path, **query, tenant=store.tenant)
        assert response.status_code == (200 if route in LISTS else 404), route
        assert route not in LISTS or WORDS not in response.text
    for route, (_, path, form) in filled.changes.items():
        assert stranger.submit(path, **form, tenant=store.tenant).status_code == (
            200 if route == "/cards/new" else 404
        ), route
    assert WORDS not in stranger.submit("/recall", text="Never ask", all_scopes="on").text
    assert changes_made(store) == before


def test_a_reader_is_offered_no_changes(store, filled):
    reader = Visitor(store, "read")
    forms = [form for path, query in filled.pages.values() for form in Html(reader.open(path, **query)).all("form")]
    assert {form["action"] for form in forms if "method" in form} == {"/dashboard/sign-out", "/dashboard/recall"}


def test_revoking_the_token_ends_the_session(store, editor):
    assert editor.open("/cards").url.path == "/dashboard/cards"
    revoke_token(store, editor.token.id)
    assert editor.open("/cards").url.path == "/dashboard/sign-in"


def test_signing_out_ends_the_session(editor):
    editor.submit("/sign-out")
    assert editor.open("/cards").url.path == "/dashboard/sign-in"


@pytest.mark.parametrize("backend", ["sqlite"])
class TestSigningIn:
    def test_it_returns_to_the_page_that_was_asked_for(self, store):
        visitor = Visitor(store)
        wanted = Html(visitor.open("/cards", q="a b")).field("next")
        pasted = f" {create_token(store, 'read')[1]}\n"
        assert str(visitor.submit("/sign-in", token=pasted, next=wanted).url).endswith("/dashboard/cards?q=a+b")

    @pytest.mark.parametrize("next", ["//example.com", "https://example.com", "/\\example.com", "\r\nX: y"])
    def test_it_never_leads_to_another_site(self, store, next):
        visitor = Visitor(store, follow_redirects=False)
        response = visitor.submit("/sign-in", token=create_token(store, "read")[1], next=next)
        assert response.headers["location"].startswith("/dashboard/")

    def test_a_wrong_token_or_a_foreign_form_is_refused(self, store):
        visitor = Visitor(store)
        assert "unknown or has been revoked" in visitor.submit("/sign-in", token="hw_wrong").text
        assert visitor.submit("/sign-in", token=create_token(store, "read")[1], csrf="").status_code == 403
        assert visitor.open("/").url.path == "/dashboard/sign-in"

    def test_the_cookie_is_kept_from_scripts_other_sites_and_plain_http(self, store):
        visitor = Visitor(store, base_url="https://testserver", follow_redirects=False)
        cookie = visitor.submit("/sign-in", token=create_token(store, "read")[1]).headers["set-cookie"]
        assert {"HttpOnly", "SameSite=lax", "Secure", "Path=/dashboard"} <= set(cookie.split("; "))

    def test_the_root_leads_to_the_pages_which_are_no_part_of_the_api(self, store):
        editor = Visitor(store, "write", app=create_app)
        assert editor.secret not in editor.open("/").text
        assert editor.get("/").url.path == editor.get("/dashboard").url.path == "/dashboard/"
        assert not [path for path in editor.app.openapi()["paths"] if path == "/" or "dashboard" in path]
