"""Browser calls as a language. It leaves what happens on a page to the `site` kind, and keeps the tool's own rules."""

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote

from hardwon.calls.arguments import is_setting
from hardwon.calls.browser.actions import Action, actions_of, drives_a_browser, names_a_browser
from hardwon.calls.browser.visit import is_covered
from hardwon.calls.fix import Difference
from hardwon.calls.language import Failure, Origin, Reading
from hardwon.calls.plain import Plain
from hardwon.calls.tools import bare_name
from hardwon.privacy.lexicon import words
from hardwon.traces.call import Call
from hardwon.traces.model import Step

_ONLY_ON_A_PAGE = frozenset({"click", "dblclick", "goto", "hover", "navigate", "scroll", "back", "keys"})
_POINTS_AT_AN_ELEMENT = frozenset(
    {"bid", "element", "element_id", "index", "ref", "selector", "target", "uid", "xpath"}
)
_ABOUT_THE_PAGE = re.compile(
    r"time(?:d )?out|not found|\b404\b|intercept|too large|exceeds|context was destroyed|evaluation failed", re.I
)
_ABOUT_THE_CALL = re.compile(
    r"validation|invalid (?:argument|param|input|type)|(?:argument|param(?:eter)?)s?\b.{0,40}\b(?:required|missing)"
    r"|(?:required|missing|unknown|unexpected|unrecogni[sz]ed) (?:keyword )?(?:argument|param|key)"
    r"|not installed|already in use|no (?:open|active) (?:pages?|tabs?|browser)",
    re.I,
)


class Browser(Plain):
    name = "browser"
    takes_data = False

    def read(self, tool: str, step: Step, reading: Reading) -> Call | None:
        actions = actions_of(step)
        call = super().read(tool, step, reading) if actions and _is_surely_a_browsers(step, actions[0]) else None
        looks = all(action.verb in ("look", "read") for action in actions)
        return call and replace(call, language=self.name, effect="look" if looks else "act", survey="", about=())

    def is_the_work(self, failed: Failure[Call]) -> bool:
        """An error about an element's number, or about one page at one moment, holds for no later task."""
        output, fields = failed.output[:2000], failed.call.fields
        if _ABOUT_THE_CALL.search(output[:500]) or (is_covered(output) and _has_a_selector(failed.call, failed)):
            return False
        is_by_number = not _POINTS_AT_AN_ELEMENT.isdisjoint(fields) or "id" in fields or not fields
        return is_by_number or bool(_ABOUT_THE_PAGE.search(output)) or super().is_the_work(failed)

    def difference(self, failed: Failure[Call], later: Call, origin: Origin) -> Difference | None:
        """Another element or another address is another thing to do, and no way to call the tool."""
        given = (key for key in failed.call.fields if key in _POINTS_AT_AN_ELEMENT or key in ("id", "url"))
        is_elsewhere = any(later.fields.get(key, failed.call.fields[key]) != failed.call.fields[key] for key in given)
        return Difference(None) if is_elsewhere else super().difference(failed, later, origin)

    def stands_in(self, failed: Failure[Call], other: Call) -> Difference | None:
        return None

    def prepares(self, call: Call, failed: Failure[Call]) -> bool:
        """A click says nothing without its label, but installing the browser or opening a page does."""
        is_on_an_element = not _POINTS_AT_AN_ELEMENT.isdisjoint(call.fields) or "id" in call.fields
        is_tellable = not is_on_an_element or _has_a_selector(call, failed)
        return failed.call.language == self.name and is_tellable and super().prepares(call, failed)

    def method(self, call: Call, result: str) -> bool:
        return False


def is_browsing(call: Call) -> bool:
    return call.language == Browser.name or drives_a_browser(call.code)


def entered_words(steps: Iterable[Step]) -> set[str]:
    """What was typed into a page, or into the query of its address."""
    actions = [action for step in steps for action in actions_of(step)]
    texts = [action.text for action in actions if action.verb == "type"]
    texts += [unquote(action.text.partition("?")[2]) for action in actions if action.verb == "open"]
    return {word for text in texts for word in words(text[:2000])}


def _is_surely_a_browsers(step: Step, action: Action) -> bool:
    """A tool that is only called `select` or `get_page` may be anybody's."""
    if names_a_browser(step) or action.verb == "open":
        return True
    name = set(words(bare_name(step.tool)))
    has_signs = (
        name & _ONLY_ON_A_PAGE
        or (_POINTS_AT_AN_ELEMENT - {"target"}) & step.arguments.keys()
        or name == {"take", "snapshot"}
    )
    return action.verb != "read" and bool(
        has_signs or (action.ref and (action.verb == "type" or "action" in step.arguments))
    )


def _has_a_selector(call: Call, failed: Failure[Call]) -> bool:
    """One that a card may show."""
    return "selector" in call.fields and is_setting("selector", call.fields["selector"], failed.reading)
