"""Calls whose arguments are data, not code. The tool's name is all there is to tell what it does."""

import re
from typing import Any

from hardwon.privacy.lexicon import PEOPLE, words
from hardwon.privacy.origins import Privacy, is_document, is_identifying_key, leaves
from hardwon.scopes import hosts_in_urls
from hardwon.traces.call import Call, Effect

_SURVEYS = frozenset(
    {"catalog", "columns", "describe", "discover", "list", "ls", "schema", "schemas", "show", "tables"}
)
_LOOKS = _SURVEYS | frozenset(
    """calculate check count fetch find get glob grep inspect look lookup ping query read retrieve screenshot search
    snapshot status think view""".split()  # noqa: SIM905
)
_ACTS = frozenset({"add", "cancel", "create", "delete", "modify", "remove", "send", "set", "update", "write"})
_EDITORS = frozenset({"edit", "multi edit", "notebook edit", "write", "apply patch", "todo write", "update plan"})
_MAX_KEYS = 6


def bare_name(tool: str) -> str:
    """Without the `mcp__server__` in front."""
    return tool.rpartition("__")[2]


def key_name(key: str, privacy: Privacy) -> str:
    """An argument's name, unless the key is itself data, as in a map from customer to amount."""
    fit = re.fullmatch(r"[A-Za-z_$][A-Za-z_-]{0,40}\d?", key) and not privacy.is_personal(key)
    return key if fit else "<key>"


def read_plain(tool: str, arguments: dict[str, Any], privacy: Privacy) -> Call:
    keys = list(dict.fromkeys(key_name(key, privacy) for key in arguments))
    shape = f"{tool}({', '.join(keys[:_MAX_KEYS])}{', ...' if len(keys) > _MAX_KEYS else ''})"
    values = [(key, value) for key, value in leaves(arguments) if isinstance(value, str | int | float)]
    names = [value for key, value in values if isinstance(value, str) and _is_name(key, value, privacy)]
    effect = _effect(words(bare_name(tool)))
    about_people = any(word.removesuffix("s") in PEOPLE | {"me", "my"} for word in words(bare_name(tool)))
    is_survey = effect == "look" and not about_people and len(names) == len(values) <= 2
    is_survey = is_survey and (not values or not _SURVEYS.isdisjoint(words(tool)))
    return Call(
        tool,
        "plain",
        tool,
        shape,
        effect,
        survey=tool if is_survey else "",
        about=tuple(name.lower() for name in names) if is_survey else (),
        names=frozenset(name.lower() for name in names),
        operands=frozenset(str(value).lower() for _, value in values if not isinstance(value, bool)),
        fields=arguments,
        hosts=tuple(host for key, value in values if "url" in key.lower() for host in hosts_in_urls(str(value))),
    )


def _is_name(key: str, value: str, privacy: Privacy) -> bool:
    """A value that picks an entry of a catalogue, such as `table="orders"`."""
    shaped = re.fullmatch(r"[A-Za-z][\w.-]{1,39}", value)
    return bool(shaped) and not is_identifying_key(key) and privacy.may_name(value) and not is_document(value)


def _effect(name: list[str]) -> Effect:
    if " ".join(name) in _EDITORS or ("file" in name and _LOOKS.isdisjoint(name)) or "replace" in name:
        return "edit"
    verb = next((word for word in name if word in _LOOKS or word in _ACTS), "")
    return "look" if verb in _LOOKS else "act"
