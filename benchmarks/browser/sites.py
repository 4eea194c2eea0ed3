"""Three small sites with the quirks of real ones, and a Chromium that can reach nothing else.

shop.test has a consent overlay, a search URL, a login wall, a form whose URL cannot be reused, and a redesign.
docs.test keeps its manual where nobody guesses. travel.test has two products on one host.
"""

import os
import shutil
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

OPTIONS = ("timeout", "retries", "proxy", "cache", "verbose", "colour")
_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
--disable-component-update --no-proxy-server --disable-back-forward-cache --remote-debugging-port=0"""


@dataclass(frozen=True)
class Design:
    accept: str
    search: str
    parameter: str
    help: str
    delivery: str
    track: str


FIRST = Design("Accept all cookies", "/find", "term", "Help", "Delivery and returns", "Where is my parcel?")
SECOND = Design("I agree", "/catalogue", "keywords", "Customer care", "Shipping", "Follow a delivery")


@dataclass(frozen=True)
class Answer:
    title: str
    body: str = ""
    status: int = 200
    location: str = ""


NOT_FOUND = Answer("Not Found", "<p>There is no such page.</p>", 404)


def links(*pairs: tuple[str, str]) -> str:
    return "".join(f'<p><a href="{escape(href)}">{escape(label)}</a></p>' for label, href in pairs)


def form(action: str, name: str, label: str, button: str) -> str:
    return f'<form action="{action}"><input name="{name}" aria-label="{label}"><button>{button}</button></form>'


def figure(text: str) -> int:
    return zlib.crc32(text.encode()) % 90 + 10


class Sites:
    """Holds what a browser would keep in cookies, so that `new_visitor` works the same for every tool."""

    def __init__(self) -> None:
        self.design = FIRST
        self.consented = False
        self._visit = 0

    def new_visitor(self) -> None:
        self.consented = False
        self._visit += 1

    def page(self, host: str, path: str, query: dict[str, str]) -> Answer:
        site = {"shop.test": self._shop, "docs.test": self._docs, "travel.test": self._travel}.get(host)
        return (site and site(path, query)) or NOT_FOUND

    def overlay(self) -> str:
        agree = "fetch('/consent').then(() => document.getElementById('consent').remove())"
        return (
            '<div id="consent" role="dialog" aria-label="Your privacy" style="position:fixed;inset:0;background:#eee">'
            f'<p>We use cookies.</p><button onclick="{agree}">{self.design.accept}</button></div>'
        )

    def _shop(self, path: str, query: dict[str, str]) -> Answer | None:
        design, words = self.design, query.get(self.design.parameter, "")
        if path == design.search and words:
            return Answer(f"Results for {words}", f"<p>Price: {figure(words)} euros</p>")
        if path.startswith("/v/"):
            return self._help(path, query)
        home = [("Offers", "/offers"), ("My orders", "/orders"), (design.help, self._once("a"))]
        return {
            "/": Answer("Corner Shop", form(design.search, design.parameter, "Search the shop", "Go") + links(*home)),
            "/offers": Answer("Offers", "<p>Nothing is on offer today.</p>"),
            "/orders": Answer("", status=302, location="/login?next=/orders"),
            "/login": Answer("Sign in", '<input type="password" aria-label="Password">'),
        }.get(path)

    def _once(self, page: str) -> str:
        """An address that works for this visitor alone, so that only the labels lead there again."""
        return f"/v/{zlib.crc32(f'{self._visit}{page}'.encode()):08x}{zlib.crc32(f'{page}{self._visit}'.encode()):08x}"

    def _help(self, path: str, query: dict[str, str]) -> Answer | None:
        design, once = self.design, self._once
        topics = [("Payment", once("b")), ("Gift cards", once("c")), (design.delivery, once("d"))]
        return {
            once("a"): Answer(design.help, links(*topics)),
            once("b"): Answer("Payment", "<p>We take cards.</p>"),
            once("c"): Answer("Gift cards", "<p>They last a year.</p>"),
            once("d"): Answer(design.delivery, links(("Return an item", once("e")), (design.track, once("f")))),
            once("e"): Answer("Return an item", "<p>Bring it back within a month.</p>"),
            once("f"): Answer(design.track, form(once("g"), "n", "Parcel number", "Look up")),
            once("g"): Answer(f"Parcel {query.get('n')}", "<p>Whereabouts: at the depot</p>"),
        }.get(path)

    def _docs(self, path: str, query: dict[str, str]) -> Answer | None:
        if (name := path.removeprefix("/handbook/settings/")) in OPTIONS:
            return Answer(f"The {name} setting", f"<p>Default: {figure(name)}</p>")
        return {
            "/": Answer("Fetchling", links(("Blog", "/blog"), ("Developer guide", "/handbook"))),
            "/blog": Answer("Blog", "<p>No news.</p>"),
            "/handbook": Answer("Developer guide", links(("All settings", "/handbook/settings"))),
            "/handbook/settings": Answer("All settings", links(*((n, f"/handbook/settings/{n}") for n in OPTIONS))),
        }.get(path)

    def _travel(self, path: str, query: dict[str, str]) -> Answer | None:
        place = query.get("to") or query.get("near", "")
        return {
            "/": Answer("Wayfarer", links(("Maps", "/maps"), ("Flights", "/flights"))),
            "/maps": Answer("Maps", form("/maps/place", "near", "Place", "Show")),
            "/maps/place": Answer(f"Map of {place}", f"<p>Altitude: {figure(place)} metres</p>"),
            "/flights": Answer("Flights", form("/flights/results", "to", "Destination", "Find flights")),
            "/flights/results": Answer(f"Flights to {place}", f"<p>Fare: {figure(place)} euros</p>"),
        }.get(path)


def _handler(sites: Sites) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url, host = urlsplit(self.path), self.headers["Host"]
            sites.consented |= url.path == "/consent"
            answer = Answer("") if url.path == "/consent" else sites.page(host, url.path, dict(parse_qsl(url.query)))
            overlay = sites.overlay() if host == "shop.test" and url.path == "/" and not sites.consented else ""
            title = escape(answer.title)
            self.send_response(answer.status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Cache-Control", "no-store")
            if answer.location:
                self.send_header("Location", answer.location)
            self.end_headers()
            head = f'<!doctype html><link rel="icon" href="data:,"><title>{title}</title>'
            self.wfile.write(f"{head}<h1>{title}</h1>{answer.body}{overlay}".encode())

        def log_message(self, *_: object) -> None:
            pass

    return Handler


@contextmanager
def chromium(sites: Sites) -> Iterator[str]:
    """Serves the sites, and gives the DevTools address of a browser in which no other host resolves."""
    program = shutil.which("chromium")
    if program is None:
        raise SystemExit("This needs `chromium` on the PATH.")
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _handler(sites)) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hosts = f"MAP *.test:80 127.0.0.1:{server.server_port}, MAP * ~NOTFOUND"
        flags = [*_FLAGS.split(), f"--host-resolver-rules={hosts}"]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        command = [program, *flags, f"--user-data-dir={profile}", "about:blank"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as browser:
            try:
                yield f"http://127.0.0.1:{_port(Path(profile, 'DevToolsActivePort'), browser)}"
            finally:
                browser.terminate()
                server.shutdown()


def _port(file: Path, browser: subprocess.Popen[bytes]) -> str:
    while not (file.exists() and file.read_text()):
        if browser.poll() is not None:
            raise SystemExit(f"Chromium ended with status {browser.returncode} before it was ready.")
        time.sleep(0.1)
    return file.read_text().split()[0]
