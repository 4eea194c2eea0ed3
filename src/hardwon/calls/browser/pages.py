"""What a result says about the page that the browser is on."""

import re
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from hardwon.calls.browser.elements import LISTING, Element, listed
from hardwon.privacy.lexicon import words
from hardwon.traces.values import as_dict, as_text, first, parsed

Wall = Literal["missing", "login", "blocked"]
"""Why a page is a dead end."""

_LONGEST_SNAPSHOT = 300_000
_SNAPSHOTS_KEPT = 6
_URL = r"(?P<url>https?://[^\s\"<>]{1,4000}?)"
_TITLE = r"(?P<title>[^\n]{0,300}?)"
# The first to match is believed, since a tool says where it is before it quotes the page.
_PLACES = [
    re.compile(pattern, re.M | re.I)
    for pattern in (
        rf"^(?:- )?(?:(?:current|page|new|final) ){{0,2}}(?:url|page|location|address): {_URL}(?:$|\s)",
        rf"^\d+: (?:{_TITLE} \()?{_URL}(?(title)\)) \[selected\]",
        rf"""^(?:uid=\S+ |\[\w+\] )?RootWebArea ["']{_TITLE}["'][^\n]{{0,80}}? url=["']{_URL}["']""",
        rf"^\u2713 {_TITLE}\n +{_URL}$",
        rf"^[^\n\"]{{0,40}}\b(?:navigated (?:back |forward )?to|redirected to|now (?:at|on)) {_URL}\.?(?:$|\s)",
        rf"\A{_URL}\s*\Z",
    )
]
_TITLED = re.compile(
    r"""^(?:- )?(?:page )?title: (.+)|^(?:uid=\S+ |\[\w+\] )?RootWebArea ["'](.*?)["'](?!\w)""", re.M | re.I
)
_STATUS = re.compile(r"^(?:- )?(?:HTTP status|status(?: code)?): (\d{3})\b|\A(?:Error: )?HTTP (\d{3})\b", re.M | re.I)
_TOOLS_OWN = re.compile(r"^\W{0,4}(?:await page\.|Element: |Clicked ).*", re.M)
_HEADING = re.compile(r"""heading ["']([^\n]{1,80}?)["'][^\n]{0,30}level="?1|^\[Start of page\]\n(.+)""", re.M)

_PARTS_OF_A_TITLE = re.compile(r" [-|\u2013\u2014\u00b7\u2022] |[:!.,]\s|[!.?\u2026]+$")
_WALLS: dict[Wall, re.Pattern[str]] = {
    "missing": re.compile(
        r"(?:error )?404(?: error)?|(?:error |404 |this |the |that )*(?:page |file )?"
        r"(?:(?:was )?not found|(?:could not|can ?not|can.t|couldn.t) be found|does(?: not|n.t) exist)(?: \(?404\)?)?"
        r"|we (?:can.t|couldn.t|cannot|could not) find (?:that|this|the) page.*"
        r"|seite nicht gefunden|page (?:introuvable|non trouv.e)|p.gina n..? (?:encontrada|trovata)"
    ),
    "blocked": re.compile(
        r"just a moment|attention required|access (?:to this page has been )?denied|(?:403 )?forbidden|robot check"
        r"|(?:re|h)?captcha(?: \w+)?|are you (?:a )?(?:robot|human)|robot or human|(?:human|bot) verification"
        r"|(?:please )?verify (?:that )?you are (?:a )?human|(?:429 )?too many requests|request blocked"
    ),
    "login": re.compile(r"(?:please |\w+ )?(?:sign|log)[ -]?(?:in|on)(?: to .{1,40}| required)?|anmelden|connexion"),
}
_WALL_OF_STATUS: dict[int, Wall] = {401: "login", 403: "blocked", 404: "missing", 410: "missing", 429: "blocked"}
_CHALLENGE = re.compile(r"not a robot|verify (?:that )?you are (?:a )?human|unusual traffic", re.I)
_LOGIN = re.compile(r"\b(?:(?:sign|log) ?(?:in|on)|sso|o?auth|authorize)\b")


@dataclass(frozen=True)
class Page:
    url: str = ""
    """The last that is known, which a click may have left behind unless it is `confirmed`."""
    confirmed: bool = False
    title: str = ""
    status: int = 0
    snapshots: tuple[str, ...] = ()
    """The latest first. A later one may list only what has changed, or what was searched for."""

    @property
    def address(self) -> SplitResult:
        try:
            return urlsplit(self.url)
        except ValueError:
            return urlsplit("")

    @property
    def host(self) -> str:
        return (self.address.hostname or "").removeprefix("www.")

    @property
    def wall(self) -> Wall | None:
        snapshot = self.snapshots[0] if self.snapshots else ""
        heading = _HEADING.search(snapshot[:20_000])
        names = [self.title, *(filter(None, heading.groups()) if heading else ())]
        parts = [part.strip().lower() for name in names for part in _PARTS_OF_A_TITLE.split(name)]
        by_name = next((wall for wall, name in _WALLS.items() if any(map(name.fullmatch, parts))), None)
        if "captcha" in self.address.path.lower() or (len(snapshot) < 2000 and _CHALLENGE.search(snapshot)):
            by_name = by_name or "blocked"
        is_login = self.confirmed and is_about_logging_in(self.address.path[-40:])
        return _WALL_OF_STATUS.get(self.status) or by_name or ("login" if is_login else None)

    def element(self, ref: str) -> Element | None:
        """Plain numbers are dealt afresh in each snapshot, so only the latest can say what they mean."""
        snapshots = self.snapshots[:1] if ref.isdigit() else self.snapshots
        return next(filter(None, (listed(snapshot, ref) for snapshot in snapshots)), None)

    def shows(self, label: str) -> bool:
        return any(label.casefold() in snapshot.casefold() for snapshot in self.snapshots[:1])

    def after(self, result: str, *, is_content: bool = False) -> "Page":
        """With what a result adds. The `is_content` of a script or a file may be anything, and names no place."""
        result = _as_lines(result[:_LONGEST_SNAPSHOT])
        page = self if is_content and "\n- Page URL: " not in result else self._placed(result)
        if LISTING.search(result) or "[Start of page]" in result:
            return replace(page, snapshots=(_TOOLS_OWN.sub("", result), *page.snapshots[: _SNAPSHOTS_KEPT - 1]))
        return page

    def _placed(self, result: str) -> "Page":
        head = f"{result[:6000]}\n{result[6000:][-1000:]}".strip()
        place = next(filter(None, (pattern.search(head) for pattern in _PLACES)), None)
        page = self
        if place:
            page = replace(self, confirmed=True) if place["url"] == self.url else Page(place["url"], confirmed=True)
        titled, status = _TITLED.search(head), _STATUS.search(head)
        title = (place and place.groupdict().get("title")) or (titled and (titled[1] or titled[2]))
        return replace(page, title=title or page.title, status=int(status[1] or status[2]) if status else page.status)


def is_about_logging_in(text: str) -> bool:
    return bool(_LOGIN.search(" ".join(words(text))))


def _as_lines(result: str) -> str:
    """A result in JSON, in the lines that other tools write."""
    record = as_dict(parsed(result)) if result.startswith("{") else {}
    if not record:
        return result
    record = record | as_dict(first(record, "data", "page", "state", "observation"))
    fields = {
        "URL": first(record, "url", "current_url", "page_url", "currentUrl", "origin"),
        "Title": first(record, "title", "page_title"),
        "Status": first(record, "status_code", "status"),
    }
    texts = [value for value in record.values() if isinstance(value, str) and LISTING.search(value)]
    return "\n".join([*(f"{name}: {as_text(value)}" for name, value in fields.items() if value), *texts])
