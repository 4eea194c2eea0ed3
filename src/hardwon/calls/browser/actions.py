"""Reads a step as things done to a browser, whether it is a tool's call, a line of code or a command."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from hardwon.calls.browser.elements import Element, described, located
from hardwon.privacy.lexicon import words
from hardwon.traces.model import Step
from hardwon.traces.values import as_text, dicts_in, first

Verb = Literal["open", "back", "click", "hover", "type", "choose", "press", "switch", "script", "look", "read"]

# A name is a browser's if it has one of these words, and besides them only those of `_BESIDE_A_VERB`.
_VERBS: dict[Verb, str] = {
    "back": "back goback",
    "click": "click dblclick tap check uncheck",
    "hover": "hover",
    "choose": "select choose",
    "type": "type fill input inserttext",
    "press": "press key keys keypress",
    "script": "evaluate eval javascript js script code",
    "open": "navigate goto go open visit launch browse load new",
    "switch": "switch tab tabs forward close",
    "look": "snapshot screenshot scroll wait state observe noop reload refresh",
    "read": "extract find get read",
}
_BROWSERS = frozenset({"browser", "chrome", "playwright", "puppeteer", "selenium", "stagehand"})
_BESIDE_A_VERB = _BROWSERS | frozenset(
    """at button by content down double dropdown element elements enter execute field focus for form in index into
    keyboard left link mouse on option options page pages right run send take text to unsafe up url use
    web xy""".split()  # noqa: SIM905
)
_PROGRAMS = frozenset({"agent-browser", "browser-use", "playwright-cli"})
_SWITCHES = frozenset({"--exact", "--headed", "--json", "--new-tab", "--submit"})

_REFERENCES = ("ref", "uid", "target", "index", "bid", "element_id", "id", "selector", "locator", "xpath", "element")
_LABELS = ("label", "name", "aria_label", "element_label", "element_name", "element_text", "link_text", "placeholder")
_REFERENCE = re.compile(r"@?([a-z]{0,3}\d+(?:[_e-]\d+)?)")
_URL = re.compile(r"https?://\S+|/\S*|(?:localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:[/?]\S*)?", re.I)
_WRITTEN_CALL = re.compile(r"^ {0,8}(?P<name>[A-Za-z_]+) ?(?P<arguments>[(\[].*|$)", re.M)
_WRITTEN_ARGUMENT = re.compile(r""""([^"]*)"|'([^']*)'|\[([^\]]*)\]|; (.+)|\b(\d+)\b""")
_PLAYWRIGHT_CALL = re.compile(
    r"""\bpage(?P<locator>\.[^\n;]{1,400}?)??\.(?P<name>goto|click|fill|check|hover|select_?[oO]ption|go_?[bB]ack)"""
    r"""\((?P<arguments>[^\n;]{0,2000})"""
)


@dataclass(frozen=True)
class Action:
    verb: Verb
    ref: str = ""
    """The element's number in the latest snapshot."""
    element: Element | None = None
    """What the arguments themselves say of it."""
    text: str = ""
    """The URL, what is typed or chosen, the key, or the script."""


def actions_of(step: Step) -> list[Action]:
    """Empty for a step that has nothing to do with a browser."""
    name, arguments = step.tool.rpartition("__")[2], step.arguments
    code = first(arguments, "command", "cmd", "action", "code")
    if isinstance(code, str) and (actions := _commands(code) or _playwright(code)):
        return actions
    if actions := _called(name, arguments):
        return actions
    if name == "search_google" or (name == "search" and "engine" in arguments):  # leaves for a search engine
        return [Action("switch")]
    if not names_a_browser(step) and name not in ("computer", "step", "act", "action"):
        return []
    inner = dicts_in(arguments.get("actions")) or [arguments]
    actions = [a for each in inner for a in _called(as_text(first(each, "action", "type", "command")), each)]
    actions = actions or _written(code if isinstance(code, str) else "")
    return actions or [Action("look")] * names_a_browser(step)


def names_a_browser(step: Step) -> bool:
    return not _BROWSERS.isdisjoint(words(step.tool))


def drives_a_browser(command: str) -> bool:
    return any(f"{program} " in command for program in _PROGRAMS)


def _verb(name: str) -> Verb | None:
    found = set(words(name[:80]))
    verbs = [verb for verb, spellings in _VERBS.items() if not found.isdisjoint(spellings.split())]
    rest = found - _BESIDE_A_VERB - {word for verb in verbs for word in _VERBS[verb].split()}
    if rest or not verbs or found == {"type", "check"}:
        return None
    return "switch" if found in ({"select", "page"}, {"browser", "tab", "select"}) else verbs[0]


def _called(name: str, arguments: Mapping[str, Any]) -> list[Action]:
    verb = _verb(name)
    if verb in ("open", "switch"):
        url = as_text(first(arguments, "url", "uri", "href", "link", "address")).strip()
        way = _verb(as_text(first(arguments, "type", "action")))
        return [_opening(url) if url else Action(way if way in ("back", "look") else "switch")]
    if verb == "type" and (fields := dicts_in(first(arguments, "fields", "elements"))):
        return [_on_element("choose" if field.get("type") == "combobox" else verb, field) for field in fields]
    if verb in ("click", "hover", "type", "choose"):
        return [_on_element(verb, arguments)]
    text = first(arguments, "key", "keys", "key_comb", "function", "script", "code", "expression", "text")
    return [Action(verb, text=as_text(text))] if verb else []


def _opening(url: str) -> Action:
    return Action("open", text=url) if _URL.fullmatch(url.replace(" ", "+")[:4000]) else Action("switch")


def _on_element(verb: Verb, arguments: Mapping[str, Any]) -> Action:
    targets = [as_text(arguments[key]) for key in _REFERENCES if arguments.get(key) is not None]
    ref = next((match[1] for target in targets if (match := _REFERENCE.fullmatch(target))), "")
    enters = verb in ("type", "choose")
    value = first(arguments, "text", "value", "values", "option", "options", "content") if enters else ""
    label = as_text(first(arguments, *_LABELS, *(() if enters else ("text", "title"))))
    description = as_text(first(arguments, "element", "description", "target"))
    element = (
        Element(label, as_text(arguments.get("role"))) if label else next(filter(None, map(located, targets)), None)
    )
    if element is None and re.match(r"[^\W\d]|[\[<\"']", description) and not _REFERENCE.fullmatch(description):
        element = described(description)
    return Action(verb, ref, element, as_text(value[0] if isinstance(value, list) and value else value))


def _positional(name: str, values: Sequence[str]) -> list[Action]:
    verb, (target, text, *_) = _verb(name), [*values, "", ""]
    if verb == "open":
        return [_opening(target)]
    if verb in ("type", "choose") and len(values) == 1:
        return [Action(verb, text=target)]
    if verb in ("click", "hover", "type", "choose"):
        return [_on_element(verb, {"selector": target, "value": text})]
    return [Action(verb, text=values[-1] if values else "")] if verb else []


def _values(arguments: str) -> list[str]:
    return ["".join(groups) for groups in _WRITTEN_ARGUMENT.findall(arguments)]


def _written(code: str) -> list[Action]:
    """`click("12")`, `type [7] [kettle]`."""
    calls = _WRITTEN_CALL.finditer(code[:4000])
    return [action for call in calls for action in _positional(call["name"], _values(call["arguments"]))]


def _playwright(code: str) -> list[Action]:
    """A few statements that drive a page. A longer program is the task's own work."""
    calls = _PLAYWRIGHT_CALL.finditer(code) if len(code) < 2000 and code.lstrip().startswith(("a", "page")) else ()
    return [
        action
        for call in calls
        for action in _positional(call["name"], [*filter(None, [call["locator"]]), *_values(call["arguments"])])
    ]


def _commands(line: str) -> list[Action]:
    if not drives_a_browser(line):
        return []
    return [action for command in _simple_commands(line) for action in _command(command)]


def _simple_commands(line: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(re.sub(r" \d?>&?\s?\S+", "", line[:20_000]), posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # an unclosed quote, which the shell refused too
        return
    yield from (list(command) for ends, command in groupby(tokens, lambda t: not t.strip(";&|\n")) if not ends)


def _command(command: list[str]) -> list[Action]:
    program, *rest = command[1:] if command[0] in ("npx", "uvx") and command[1:] else command
    if program.rpartition("/")[2] not in _PROGRAMS:
        return []
    options, values = {}, []
    tokens = iter(rest)
    for token in tokens:
        if token.startswith("--") and "=" not in token and token not in _SWITCHES:
            options[token] = next(tokens, "")
        elif not token.startswith("-"):
            values.append(token)
    name, *values = values or [""]
    if name == "find" and len(values) >= 3:
        by, sought, name, *text = values
        element = Element(options.get("--name", ""), sought) if by == "role" else Element(sought)
        is_labelled = element.label and by not in ("first", "last", "nth", "testid")
        return [Action(_verb(name) or "look", element=element if is_labelled else None, text=" ".join(text))]
    if [name, *values] == ["get", "url"]:
        return [Action("look")]
    if name in ("keyboard", "tab") and values[1:]:
        name, *values = values
    return _positional(name, values) or [Action("look")]
