"""Finds an element's label: in a snapshot of the page, in a selector, or in what a tool says that it did."""

import re
from dataclasses import dataclass, replace

_QUOTED = r"""(?:"(?P<double>(?:[^"\\\n]|\\.){0,300})"|'(?P<single>(?:[^\n\\]|\\.){0,300}?)'(?!\w))"""
_ROLE_OF_TAG = {"a": "link", "input": "textbox", "textarea": "textbox", "searchbox": "textbox", "select": "combobox"}

# `- link "Help" [ref=e4]`, `uid=1_4 link "Help"`, `[4] link 'Help'`, `[4]: <a> "Help"`
_NAMED = re.compile(rf"(?P<role>[A-Za-z]+)[>\]]?:? {_QUOTED}")
# `[4]<a title=x>Help</a>`, and the same with the text on the next line
_TAGGED = re.compile(r"\]:? ?<(?P<role>\w+)(?P<attributes>[^>\n]{0,500})>(?:\s*\n\t+(?![\t*|\[]))?(?P<text>[^<\n]*)")
_BRACKETED = re.compile(r"\] \[(?P<role>\w*)\] \[(?P<text>[^\]\n]+)\]")
_ATTRIBUTE = re.compile(r"""\b(?:aria-label|placeholder|title)=["']?(.+?)["']?(?= [\w-]+=| ?/?$)""")
_TEXT = re.compile(r"\]: (?P<text>[^\n]+)")
_HREF = re.compile(r"""(?:\burl=["']?|\n\s*- /url: "?|\bhref=["']?)([^\s"'\]>]+)""")
_DIALOG = re.compile(r"[\s-]*(?:uid=\S+ |\[\w+\] )?(?:alert)?dialog\b")
LISTING = re.compile(r"\bref=\w+\]|\buid=\d+_\d+ |^[ \t*|]{0,80}(?:SHADOW\S{1,12})?\[[a-z]{0,3}\d+\]", re.M)
"""Marks a text that lists a page's elements."""

_REPORTED = re.compile(
    r"^[^\w\n]{0,4}(?:element|target|(?:clicked|hovered)(?: on| over)?(?: the)?|typed [^\n]{0,200}?into):? "
    rf"(?:\[\w+\] )?(?:<?(?P<role>[\w-]+)>?(?: [\w-]+=\S+){{0,4}} )?{_QUOTED}",
    re.M | re.I,
)
_REPORTED_BARE = re.compile(
    r"^[^\w\n]{0,4}(?:Clicked (?P<role>\w+) with index \d+|Element|Label): (?:<\w[^>\n]*>)?(?P<text>[^<\[\n]+)", re.M
)
_LOCATOR = re.compile(rf"""get_?by_?role\(\s*["'](?P<role>\w+)["'],[\s{{]*name[:=] ?{_QUOTED}""", re.I)
_BY_TEXT = re.compile(
    rf"(?:get_?by_?(?:text|label|placeholder|title|alt_?text)\(|:(?:has-)?text(?:-is)?\(|:contains\(|hasText: "
    rf"|(?:aria-label|placeholder|title|\btext(?:\(\))?|(?<=role=)\w+\[name) ?[=,] ?){_QUOTED}|^text=(?P<text>.+)",
    re.I,
)
_STABLE_SELECTOR = re.compile(r"[a-z]*(?:[#.][A-Za-z][A-Za-z_-]{2,50}){1,2}")
_ROLE_FIRST = re.compile(r"""[\[<](?P<role>[a-z]+)[\]>] *"?(?P<text>[^"<\n]+)(?:"|</\w+>)?""")
_DESCRIBED = re.compile(
    r"(?:the )?(?P<text>.+?)(?: (?P<role>button|link|tab|checkbox|textbox|field|input|dropdown|menu item|option)"
    r"(?: (?:in|on|at|of|for|to) .*)?)?",
    re.I,
)


@dataclass(frozen=True)
class Element:
    label: str
    role: str = ""
    """As in ARIA, or `selector` where the label is a CSS selector."""
    href: str = ""
    dialog: str = ""
    """The first lines of the dialog that holds it."""


def listed(snapshot: str, ref: str) -> Element | None:
    """The element that a snapshot lists under a reference."""
    ref = re.escape(ref)
    found = re.search(
        rf"\bref={ref}\]|\buid={ref} |^[ \t*|]{{0,80}}(?:SHADOW\S{{1,12}})?\[{ref}\]|^ {{0,80}}@{ref} ", snapshot, re.M
    )
    if found is None:
        return None
    start = snapshot.rfind("\n", 0, found.end() - 1) + 1
    line, _, rest = snapshot[start : start + 2000].partition("\n")
    entry = line + "\n" + rest.partition("\n")[0]
    element = _tagged(entry) or _element(_NAMED.search(line) or _BRACKETED.search(line) or _TEXT.search(line))
    href = _HREF.search(entry if "- /url: " in entry else line)
    return element and replace(element, href=href[1] if href else "", dialog=_dialog_around(snapshot, start))


def reported(result: str) -> Element | None:
    """The element that a result says was used. The page's own text, which follows, has no say."""
    listing, last = LISTING.search(result, 0, 2000), result.rpartition("\n")[2]
    head = result[: listing.start() if listing else 2000] + f"\n{last}" * last.startswith("Element: ")
    named = [element for match in _REPORTED.finditer(head) if (element := _element(match))]
    code = head.partition("await page.")[2].partition("\n")[0]
    # A report may cut the label short, and be followed by a whole one.
    whole = max(named, key=lambda element: not element.label.endswith("..."), default=None)
    return whole or _element(_REPORTED_BARE.search(head)) or located(code)


def located(selector: str) -> Element | None:
    """What a selector or a Playwright locator looks for. A position among siblings is no name."""
    selector = selector[:500]
    if _STABLE_SELECTOR.fullmatch(selector):
        return Element(selector, "selector")
    return _element(_LOCATOR.search(selector) or _BY_TEXT.search(selector))


def described(description: str) -> Element | None:
    """From an agent's own words, such as "the Register button"."""
    description = description[:300]
    match = (
        _ROLE_FIRST.fullmatch(description) or _NAMED.search(description) or re.search(rf"(?<!\w){_QUOTED}", description)
    )
    return _element(match or _DESCRIBED.fullmatch(description))


def _element(match: re.Match[str] | None) -> Element | None:
    parts = match.groupdict() if match else {}
    label = re.sub(r"\\(['\"])", r"\1", parts.get("double") or parts.get("single") or parts.get("text") or "").strip()
    role = (parts.get("role") or "").lower()
    return Element(label, _ROLE_OF_TAG.get(role, role)) if label else None


def _tagged(entry: str) -> Element | None:
    match = _TAGGED.search(entry)
    if match is None or "\n" in entry[: match.start()]:
        return None
    attribute = _ATTRIBUTE.search(match["attributes"])
    label = match["text"].removesuffix("/>").strip(' ";') or (attribute[1] if attribute else "")
    return Element(label, _ROLE_OF_TAG.get(match["role"], match["role"])) if label else None


def _dialog_around(snapshot: str, start: int) -> str:
    lines = snapshot[max(0, start - 10_000) : start].splitlines()
    depth = _indent(snapshot[start : start + 200])
    for n in reversed(range(len(lines))):
        if _indent(lines[n]) < depth:
            depth = _indent(lines[n])
            if _DIALOG.match(lines[n]):
                return "\n".join(lines[n : n + 8])
    return ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
