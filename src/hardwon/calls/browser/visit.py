"""Follows a run through a browser: each action with its element, the page it began on and the page it led to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urldefrag, urljoin

from hardwon.calls.browser.actions import Action, Verb, actions_of
from hardwon.calls.browser.elements import Element, reported
from hardwon.calls.browser.pages import Page
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Step

ON_AN_ELEMENT = ("click", "hover", "type", "choose")
# Some tools report these as ordinary results.
_REFUSAL = re.compile(r"### Error\n|Unable to navigate|\u2717 |Element (?:with )?index \d+ (?:not avail|does not)")
_COVERED = re.compile(r"intercept|obscur|\bcovered|overlay|would receive the click|not become interactive", re.I)


@dataclass(frozen=True)
class Gesture:
    index: int
    """The step's. One step may hold several gestures."""
    verb: Verb
    text: str
    ref: str
    element: Element | None
    error: str | None
    before: Page
    after: Page
    """Completed by the looks and key presses that follow."""

    @property
    def label(self) -> str:
        return self.element.label if self.element else ""

    @property
    def worked(self) -> bool:
        return self.error is None

    @property
    def moved(self) -> bool:
        return not same_page(self.before.url, self.after.url)


def is_covered(error: str | None) -> bool:
    """Whether an error says that something lay over the element."""
    return bool(_COVERED.search(error or ""))


def same_page(one: str, other: str) -> bool:
    def place(url: str) -> str:
        whole = url if re.search("#!?/", url) else url.partition("#")[0]
        return whole.partition("://")[2].removeprefix("www.").rstrip("/")

    return place(one) == place(other)


def gestures(steps: Sequence[Step], start: str = "") -> list[Gesture]:
    """In order, with the looks. `start` is the URL that the run is taken to begin on, if it opens none."""
    browser = _Browser(Page(start))
    for index, step in enumerate(steps):
        if step.interrupted:
            continue
        result = without_echoes(step.result or "")
        actions = actions_of(step)
        error = result if step.failed or _REFUSAL.match(result) else None
        for action in actions:
            browser.do(index, action, result if len(actions) == 1 else "", error)
        if browser.done:
            browser.see(result, is_content=not actions or actions[-1].verb in ("script", "read"))
    return browser.done


class _Browser:
    def __init__(self, page: Page) -> None:
        self.done: list[Gesture] = []
        self._page = page
        self._history: list[str] = []
        self._latest = 0
        """The gesture that the page is put down to."""

    def do(self, index: int, action: Action, result: str, error: str | None) -> None:
        before = self._page
        element = self._element(action, result if error is None else "") if action.verb in ON_AN_ELEMENT else None
        text = _absolute(action.text, before.url) if action.verb == "open" else action.text
        if action.verb not in ("look", "read", "press", "script") or action.text.lower() == "escape":
            self._latest = len(self.done)
            if error is None or re.search(r"\bHTTP \d{3}", error[:20]):
                self._page = self._expected(action.verb, text, element)
        self.done.append(Gesture(index, action.verb, text, action.ref, element, error, before, self._page))

    def see(self, result: str, *, is_content: bool) -> None:
        self._page = self._page.after(result, is_content=is_content)
        if not self._history or not same_page(self._history[-1], self._page.url):
            self._history.append(self._page.url)
        latest = self.done[self._latest]
        if not latest.before.url and latest.verb != "open":  # the run began on a page that was already open
            latest = replace(latest, before=Page(self._page.url))
        self.done[self._latest] = replace(latest, after=self._page)
        self.done[-1] = replace(self.done[-1], after=self._page)

    def _element(self, action: Action, result: str) -> Element | None:
        """The page's own name for it comes before the agent's."""
        listed = self._page.element(action.ref) if action.ref else None
        told = reported(result)
        if listed and (told is None or listed.label.startswith(told.label.removesuffix("..."))):
            return listed
        return told or action.element

    def _expected(self, verb: Verb, url: str, element: Element | None) -> Page:
        """Where an action should lead, until a result says."""
        if verb == "open":
            return Page(url)
        if verb == "back":
            self._history = self._history[:-1] or self._history
            return Page(self._history[-1] if self._history else "")
        if verb == "click" and element and element.href.startswith(("/", "http")):
            return Page(_absolute(element.href, self._page.url))
        return Page(self._page.url, snapshots=self._page.snapshots if verb != "switch" else ())


def _absolute(url: str, base: str) -> str:
    if not url.startswith("/"):
        return url if "://" in url else f"https://{url}"
    try:
        return urljoin(urldefrag(base).url, url)
    except ValueError:
        return url
