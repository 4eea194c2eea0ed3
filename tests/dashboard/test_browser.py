import os

import pytest
from playwright.sync_api import expect

from hardwon.server.tokens import create_token
from scripts.screenshot import chromium, find_chromium, serving, sign_in
from tests.dashboard.support import fill


@pytest.mark.skipif(not find_chromium() and not os.environ.get("CI"), reason="no Chromium on PATH")
@pytest.mark.parametrize("backend", ["sqlite"])
def test_an_operator_can_work_in_chromium(store):
    assert find_chromium(), "CI must install Chromium"
    fill(store, "<img src=x onerror=alert(1)>")
    with serving(store) as url, chromium() as browser:
        page, requests, complaints = browser.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message))  # the CSP's refusals land here
        sign_in(page, url, create_token(store, "admin")[1])
        assert page.evaluate("document.cookie") == ""
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to the content")).to_be_focused()

        page.get_by_role("link", name="Cards", exact=True).click()
        page.get_by_role("searchbox").fill("settled")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="order not settled").click()
        page.get_by_role("link", name="Edit").click()
        page.get_by_label("Lesson").fill("Settle an order before refunding it.")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("ins").last).to_contain_text("refunding it.")

        page.get_by_role("link", name="Try a recall").click()
        page.get_by_role("textbox", name="Task").fill("Refund order 99")
        page.get_by_label("Scopes").fill("service:shop")
        page.get_by_role("button", name="Recall").click()
        expect(page.locator("pre")).to_contain_text("Settle an order before refunding it.")

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light

        page.set_viewport_size({"width": 360, "height": 700})
        for link in page.get_by_role("navigation", name="Sections").get_by_role("link").all():
            link.click()
            page.wait_for_load_state()
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
            expect(page.locator("main img")).to_have_count(0)
    assert [message.text for message in complaints if message.type == "error"] == []
    assert all(request.startswith(url) for request in requests)
