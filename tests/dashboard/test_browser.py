"""What only a real browser shows: clicks, keys, its history, and what fits its window."""

import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from hardwon.server.dashboard.paging import SIZE
from hardwon.server.tokens import create_token
from hardwon.upkeep.mode import keep
from scripts.screenshot import chromium, find_chromium, serving, sign_in
from tests.check.support import bash, session
from tests.dashboard.support import fill, waiting_cards
from tests.support import free_port, refund_run

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not find_chromium() and not os.environ.get("CI"), reason="no Chromium on PATH"),
]
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    assert find_chromium(), "CI must install Chromium"
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    @contextmanager
    def signed_in(store, path="", **options):
        with serving(store) as url, browser.new_context(**options) as context:
            page, requests, complaints = context.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: complaints.append(message.text))  # the CSP's refusals land here
            page.on("pageerror", lambda error: complaints.append(error.message))
            sign_in(page, f"{url}/dashboard/{path}", create_token(store, "admin")[1])
            yield page
        assert [complaint for complaint in complaints if "[DOM]" not in complaint] == []
        assert all(request.startswith(url) for request in requests)

    return signed_in


@pytest.fixture
def queue(open_store):
    return open_store(mode="approve", background=False)


def settled(page):
    page.wait_for_load_state()
    page.locator("#queue:not([aria-busy=true])").wait_for(state="attached")


def statuses(store):
    return {card.id: card.status for card in store.cards.list(include_archived=True) if card.status != "pending"}


def test_an_operator_can_find_edit_and_try_a_card_and_go_back(store, visit):
    store.learn(refund_run("a"))
    with visit(store) as page:
        assert page.evaluate("document.cookie") == ""
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to the content")).to_be_focused()

        page.get_by_role("link", name="Cards", exact=True).click()
        page.get_by_role("searchbox").fill("Error: 409 order not settled")
        page.keyboard.press("Enter")
        page.wait_for_url("**/cards?q=*")
        page.get_by_role("link", name="order not settled").click()
        page.get_by_role("link", name="Edit").click()
        page.get_by_label("Lesson").fill("Settle an order before refunding it.")
        page.get_by_role("button", name="Save").dblclick(delay=30)
        expect(page.get_by_role("status")).to_contain_text("Saved.")
        expect(page.locator("ins").last).to_contain_text("refunding it.")

        page.get_by_role("link", name="Try a recall").click()
        page.get_by_role("textbox", name="Task").fill("Refund order 99")
        page.get_by_label("Scopes").fill("service:shop")
        page.get_by_role("button", name="Recall").click()
        page.get_by_role("link", name="Settle an order").click()
        page.get_by_role("heading", name="Recovery card").wait_for()
        page.go_back()
        expect(page.locator("pre")).to_contain_text("Settle an order before refunding it.")


@on_sqlite
def test_every_page_fits_a_phone_and_follows_the_theme(store, visit):
    filled = fill(store, "<img src=x onerror=alert(1)>" + "w" * 80)
    with visit(store, viewport={"width": 360, "height": 700}) as page:
        light, home = page.evaluate("getComputedStyle(document.body).backgroundColor"), page.url.rstrip("/")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
        for path, query in filled.pages.values():
            page.goto(f"{home}{path}?{urlencode(query)}")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
            expect(page.locator("main img")).to_have_count(0)


@on_sqlite
@pytest.mark.parametrize("scripts", [True, False])
def test_a_double_click_on_page_three_approves_one_card_which_stays_there_to_be_undone(queue, visit, scripts):
    card = waiting_cards(queue, 3 * SIZE)[2 * SIZE + 14]
    with visit(queue, "review?page=3", java_script_enabled=scripts) as page:
        row = page.locator(f"#card-{card.id}")
        button = row.get_by_role("button", name="Approve")
        button.scroll_into_view_if_needed()
        box = button.bounding_box()
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.get_by_role("status")).to_contain_text(f"Approved. {card.text}")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        expect(row).to_contain_text("Approved")
        expect(row).to_be_in_viewport()
        assert "page=3" in page.url and statuses(queue) == {card.id: "active"}
        row.get_by_role("button", name="Undo").click()
        expect(button).to_be_visible()
        assert statuses(queue) == {}


@on_sqlite
def test_the_queue_is_worked_by_keyboard_and_refills_without_skipping_a_card(queue, visit):
    first, second, third, *_ = cards = waiting_cards(queue, 2 * SIZE + 3)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            settled(page)

    with visit(queue, "review") as page:
        expect(page.get_by_text("tick all", exact=False).last).to_be_visible()
        press("a", "j", "a", "j", "d")
        assert statuses(queue) == {first.id: "active", third.id: "archived"}
        press("u")
        assert statuses(queue) == {first.id: "active"}
        press("k", "x", "Shift+A")
        assert statuses(queue) == {first.id: "active", second.id: "active"}
        press("/", "a", "d")
        expect(page.get_by_role("searchbox")).to_have_value("ad")
        page.get_by_role("heading", name="Review").click()
        press(*["Shift+X", "Shift+A"] * 3)
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        expect(page.locator("#to-review")).to_be_hidden()
    assert statuses(queue) == {card.id: "active" for card in cards}


@on_sqlite
def test_a_long_run_fits_two_screens_and_a_failure_opens_its_step(store, visit):
    steps = [
        bash("pytest", "FAILED test_a.py::test_b\n1 failed", 1) if n % 12 == 5 else bash(f"cat {n}", "x\n" * 99)
        for n in range(131)
    ]
    store.learn(session("long", "Mend the cart", *steps))
    with visit(store, "traces/run?id=long", viewport={"width": 1280, "height": 800}) as page:
        assert page.evaluate("document.documentElement.scrollHeight") <= 1600
        page.get_by_role("link", name="89", exact=True).click()
        expect(page.locator("#step-89 pre.failed")).to_be_in_viewport()


@contextmanager
def proxy(prefix, port):
    """Serves another server under a path, which it strips. Yields its own address."""

    class Forwarder(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(HTTPConnection("127.0.0.1", port)) as behind:
                behind.request(self.command, self.path.removeprefix(prefix), body, dict(self.headers))
                answer = behind.getresponse()
                self.send_response_only(answer.status)
                for header in answer.getheaders():
                    self.send_header(*header)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}"
        finally:
            server.shutdown()


@contextmanager
def real_server(location, **environment):
    port = free_port()
    line = [sys.executable, "-m", "hardwon", "--db", location, "serve", "--port", str(port), "--no-worker"]
    with subprocess.Popen(line, env=os.environ | environment) as process:
        try:
            while process.poll() is None and not is_listening(port):
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_it_works_behind_a_proxy_with_a_path_prefix(queue, location, browser):
    (card,), token = waiting_cards(queue, 1), create_token(queue, "admin")[1]
    keep(queue._context.db, "approve")
    with (
        real_server(location, HARDWON_SERVER_PATH_PREFIX="/tools/hardwon") as port,
        proxy("/tools/hardwon", port) as url,
        browser.new_context() as context,
    ):
        page, answers = context.new_page(), []
        page.on("response", answers.append)
        sign_in(page, f"{url}/", token)
        for link in page.get_by_role("navigation", name="Sections").get_by_role("link").all():
            link.click()
            page.wait_for_load_state()
        page.get_by_role("link", name="Review").click()
        page.get_by_role("button", name="Approve", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text(f"Approved. {card.text}")
        assert [cookie["path"] for cookie in context.cookies()] == ["/tools/hardwon/dashboard"] * 2
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Token").wait_for()
        assert [one.url for one in answers if one.status >= 400 or not one.url.startswith(url)] == []
