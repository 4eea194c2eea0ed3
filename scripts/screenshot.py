"""Makes docs/dashboard.png. A simulated agent works for four weeks, and Chromium photographs the overview.

    python scripts/screenshot.py [--keep demo.db]

The agent is a script that mostly follows the cards it is shown. Its figures illustrate the page; they measure nothing.
"""

import argparse
import shutil
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from unittest.mock import patch

import uvicorn
from playwright.sync_api import Browser, Page, sync_playwright

import hardwon
from hardwon.server.app import create_app
from hardwon.server.tokens import create_token

DAYS = 28
RUNS_A_DAY = 36
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@dataclass(frozen=True)
class Snag:
    """A call that fails until another has been made."""

    from_day: int
    scope: str
    task: str
    tool: str
    error: str
    remedy: str


SNAGS = [
    Snag(0, "service:orders", "Refund order", "refund", "409 order not settled", "settle_order"),
    Snag(0, "service:billing", "Send invoice", "send_invoice", "422 invoice is still a draft", "finalize_invoice"),
    Snag(0, "service:deploys", "Roll out build", "roll_out", "423 environment is locked", "acquire_lock"),
    Snag(0, "service:reports", "Export report", "export_report", "401 session has expired", "refresh_session"),
    Snag(13, "service:shipping", "Ship parcel", "print_label", "400 address is not verified", "verify_address"),
]


class Clock:
    def __init__(self) -> None:
        self.now = datetime.now(UTC).replace(hour=0, minute=0) - timedelta(days=DAYS)

    def __call__(self) -> datetime:
        return self.now


def work(store: hardwon.Store, snag: Snag, dice: Random, *, heed: float) -> None:
    arguments = {"id": dice.randrange(1000, 9999)}
    with store.task(f"{snag.task} {arguments['id']}", scopes=[snag.scope]) as task:
        warned = snag.remedy in task.prompt and dice.random() < heed
        for _ in range(0 if warned else dice.choice([1, 1, 2])):
            task.step(snag.tool, arguments, error=snag.error)
        if warned or dice.random() < 0.72:
            task.step(snag.remedy, arguments, result="ok")
            task.step(snag.tool, arguments, result="done")
            if dice.random() < 0.94:
                return task.succeed()
        return task.fail()


def simulate(store: hardwon.Store, clock: Clock) -> None:
    dice = Random(7)
    with patch("hardwon.recall.service._chance", Random(8)):
        for day in range(DAYS):
            for _ in range(RUNS_A_DAY):
                snag = dice.choice([snag for snag in SNAGS if snag.from_day <= day])
                work(store, snag, dice, heed=min(0.1 + (day - snag.from_day) / 9, 0.97))
                clock.now += timedelta(days=1) / RUNS_A_DAY
            store.flush()
    store.sweep()


@contextmanager
def serving(store: hardwon.Store) -> Iterator[str]:
    """Yields the server's URL."""
    server = uvicorn.Server(uvicorn.Config(create_app(store), log_level="warning", lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def find_chromium() -> str | None:
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET) as it,
    ):
        yield it


def sign_in(page: Page, url: str, token: str) -> None:
    page.goto(url)
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").wait_for()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "docs" / "dashboard.png")
    parser.add_argument("--keep", type=Path, help="a new file in which to keep the store, for `hardwon serve`")
    given, clock = parser.parse_args(), Clock()
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} exists, and simulated runs must not mix with real ones. Name a new file.")
    with (
        tempfile.TemporaryDirectory() as folder,
        hardwon.Store(given.keep or Path(folder, "demo.db"), clock=clock, holdout=0.1, background=False) as store,
    ):
        simulate(store, clock)
        with serving(store) as url, chromium() as browser:
            page = browser.new_page(viewport={"width": 1280, "height": 920})
            sign_in(page, url, create_token(store, "read")[1])
            page.screenshot(path=given.out)
    print(given.out)


if __name__ == "__main__":
    main()
