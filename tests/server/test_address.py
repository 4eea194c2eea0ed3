"""`hardwon serve` says where its dashboard is."""

import re
import sys

import httpx2
import pytest

from hardwon.server import address
from hardwon.server.settings import ServerSettings
from tests.server.support import eventually, serving


@pytest.mark.slow
def test_the_address_names_the_port_that_was_picked_and_opens_the_dashboard(tmp_path):
    with serving(tmp_path / "store.db", "--port", 0, wait=False) as server:
        told = eventually(
            lambda: re.search(r"The dashboard is at (http://127.0.0.1:\d+/dashboard/)", server.output), 240
        )
        page = httpx2.get(told[1], follow_redirects=True, trust_env=False, timeout=120)
    assert page.is_success and "Sign in" in page.text


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"host": "0.0.0.0"}, "http://127.0.0.1:80/dashboard/"),
        ({"host": "::"}, "http://[::1]:80/dashboard/"),
        ({"host": "localhost"}, "http://localhost:80/dashboard/"),
        ({"path_prefix": "/hardwon"}, "/hardwon/dashboard/ on the proxy for http://127.0.0.1:80"),
    ],
)
def test_a_terminal_is_told_an_address_that_a_browser_can_open(settings, expected, capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    address.announce(ServerSettings(**settings), 80)
    assert capsys.readouterr().out == f"The dashboard is at {expected}\n"
