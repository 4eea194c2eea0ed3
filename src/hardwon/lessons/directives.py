"""Picks, from what the operator typed, the sentences that say how to work and not what to do next. It reads English."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from hardwon.ingest.refusals import typed_reason
from hardwon.privacy.lexicon import FILLER, words
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Trace

Force = Literal["order", "reminder", "doubtful", "manner", "request"]
"""It holds for all future work; it recalls a way of working; it may do either; it says how to do a thing; it asks for
a thing done in some way.
"""

_AT_ONCE = ("order", "reminder")
_MAX_MESSAGE, _MAX_SENTENCE, _MOST = 2000, 220, 12
# Whatever was pasted or quoted is somebody else's.
_NOT_TYPED = re.compile(
    r"```.*?(?:```|\Z)|<(\w[\w-]*)[^>]*>.*?</\1[^>]*>|\"\"\".*?\"\"\"|^[ \t]*(?:>|\|| {4}).*?$", re.S | re.M
)
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:says?|said|wrote|writes|reads|reported|below|following|verbatim|this|report|issue|ticket|e-?mail|message"
    r"|comments?|logs?|output|review|feedback|error)(?: from [^:\n]{1,40})?:\s|:[ \t]*\n(?!\s*[-*] )",
    re.I,
)
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\s+-+>?\s+")
_LEAD_IN = re.compile(
    r"(?:(?:/\S+|ok(?:ay)?|yes|yeah|yep|no|nope|hmm+|oh|and|also|but|so|then|just|maybe|actually|btw|note|important|again)"
    r"\b[\s,:!.]*|[-*]\s+)*",
    re.I,
)
_ASKING = re.compile(
    r"(?:(?:please|(?:can|could|would) (?:you|we)|let's|you (?:should|must)|also|just"
    r"|(?:make|be) sure(?: to| you)?),? )+",
    re.I,
)
_FOR_GOOD = (
    r"from now on|going forward|in (?:the )?future|in (?:all )?future \w+|as a (?:general )?rule|in every session"
)
_IN_THIS_PROJECT = r"(?:in|for) this (?:repo(?:sitory)?|project|codebase)"
_STANDING = re.compile(rf"^(?:{_FOR_GOOD}|{_IN_THIS_PROJECT})\b[,:]? *|,? (?:{_FOR_GOOD}|{_IN_THIS_PROJECT})\W*$", re.I)
_THE_PROJECT = re.compile(rf",? \b{_IN_THIS_PROJECT}\b", re.I)
_OCCASION = re.compile(r"(?:whenever|every time|each time|any time|when|before|after|for) [^,]{3,80}, *", re.I)
_ALWAYS = re.compile(
    r"(we )?(?:always|never|(?:do not|don't) ever) (?!mind\b)(?!\w+(?:[^e]ed|[^s]s)\b)(?!been|seen|had)\w", re.I
)
_REMEMBER = re.compile(r"(?:remember|keep in mind|(?:do not|don't) forget)[,:]? (?:(?:also|to|that) )*(?=\w)", re.I)
_HOW = re.compile(r"(?:use|prefer|keep|avoid|stick|stop|only|do not|don't|never|always|you have|we use)\b", re.I)
_WITH_WHAT = re.compile(r"(?:\S+ ){1,3}?(?:use|run|prefer) ", re.I)
_IN_SOME_WAY = re.compile(
    r"\b(?:in|as|with|via|using|through|instead|without|directly|before|after|first|each|every)\b"
    r"|(?:\w+ ){2}(?!(?:is|are|the|a|not) )\w+ \w{4,}ing \w",
    re.I,
)
_OF_THIS_TASK = re.compile(
    r"\b(?:this|these|those|here|now|yet|today|them|above|below|same|again|option|line|anything)\b|\bthat\W*$|\d{2}|#\d|https?:|\(\)",
    re.I,
)
NEGATION = re.compile(r"\b(?:never|not|don't|no|avoid|stop)\b", re.I)
_CONTRAST = re.compile(r"\b(?:instead of|rather than)\b", re.I)
_NAMES_CODE = re.compile(r"\b[a-z]+[A-Z]\w+|\b[A-Z][a-z]+[A-Z]\w+|\w_\w|\"")
_NO_VERB = (FILLER - {"use", "do", "get", "help", "only"}) | {"he", "she", "how", "ah", "looks", "seems"}
_FORBIDS = re.compile(
    r"\b(?:(?:never|do not|don't)(?: ever)? (?:run|use|call|invoke)|(?:stop|avoid) (?:running|using|calling)"
    r"|instead of|rather than|, not) (?:`([^`]+)`|((?:[\w./:=-]+ ?){1,5}))",
    re.I,
)
_ENDS_A_COMMAND = FILLER | {
    "directly",
    "again",
    "ever",
    "unless",
    "without",
    "anymore",
    "yourself",
    "instead",
    "because",
}


@dataclass(frozen=True)
class Directive:
    text: str
    force: Force
    stems: frozenset[str]
    is_bound: bool
    """Whether it points at something of the task at hand."""
    is_correction: bool
    """Whether it was typed to reject a call."""
    position: int
    forbids: str


def directives(trace: Trace) -> list[Directive]:
    """Only the operator gives any. A task may be a stranger's bug report, and a user may be a customer."""
    if trace.metadata.get("operator") is not True:
        return []
    said = [(m.text, m.position, False) for m in trace.messages if m.role == "user"] or [(trace.task, 0, False)]
    said += [(typed_reason(step.result or ""), n, True) for n, step in enumerate(trace.steps) if step.interrupted]
    found = (one for text, at, is_correction in said for one in _in_message(text, at, is_correction=is_correction))
    ranked = sorted(found, key=lambda d: (d.force == "request", d.is_bound, d.force != "order"))
    return list({directive.stems: directive for directive in reversed(ranked[:_MOST])}.values())[::-1]


def claims(text: str) -> set[tuple[bool, frozenset[str]]]:
    """What each part of a directive is about, and whether it is for that: "use pnpm, never npm" makes two claims."""
    core = _THE_PROJECT.sub("", _STANDING.sub("", text))
    occasion = match[0] if (match := _OCCASION.match(core)) else ""
    parts = re.split(rf"[,;]|(?={NEGATION.pattern})", _CONTRAST.sub("not", core[len(occasion) :]), flags=re.I)
    about = ((not NEGATION.match(part), _stems(NEGATION.sub("", part)) - _MANNER_VERBS) for part in parts)
    return {(is_for, stems | _stems(occasion)) for is_for, stems in about if stems}


def _in_message(message: str, position: int, *, is_correction: bool) -> Iterator[Directive]:
    """The lines under one that sets a task or tells of something belong to it: its requirements, or pasted text."""
    is_enclosed = False
    for line in _typed(message).splitlines():
        found = [_directive(sentence, position, is_correction=is_correction) for sentence in _sentences(line)]
        for one in filter(None, found):
            force = "doubtful" if one.force in _AT_ONCE else one.force
            yield replace(one, force=force, is_bound=True) if is_enclosed else one
        is_enclosed = is_enclosed or any(one is None or one.force == "request" for one in found)


def _typed(message: str) -> str:
    text = (
        _NOT_TYPED.sub("\n", without_echoes(message)[:20_000])
        if len(message) <= _MAX_MESSAGE
        else message.partition("\n")[0]
    )
    text = _INTRODUCES_A_PASTE.split(text, maxsplit=1)[0][:_MAX_MESSAGE]
    return re.sub(r'"[^"]*[.!?] [^"]*"', " ", text)


def _sentences(line: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(line):
        lead_in = _LEAD_IN.match(sentence := sentence.strip())
        sentence = sentence[lead_in.end() if lead_in else 0 :]
        if 8 <= len(sentence) <= _MAX_SENTENCE and not sentence.endswith(":"):
            yield sentence


def _directive(sentence: str, position: int, *, is_correction: bool) -> Directive | None:
    core = _THE_PROJECT.sub("", _STANDING.sub("", sentence))
    is_for_good = core != sentence and bool(
        re.search(_FOR_GOOD, sentence, re.I) or _HOW.match(core) or _ALWAYS.match(core)
    )
    occasion = _OCCASION.match(core)
    clause = core[occasion.end() if occasion else 0 :]
    asking = _ASKING.match(clause)
    clause = clause[asking.end() if asking else 0 :]
    first = re.split("[ '\u2019]", clause.lower())[0]
    is_imperative = bool(
        asking
        or (re.fullmatch(r"[a-z']+,?", first) and first not in _NO_VERB and not re.search(r"(?:ed|ing|[^s]s)$", first))
    )
    is_imperative = is_imperative and bool(
        asking
        or not re.match(r"(?:\S+ ){1,3}(?:is|are|was|were|has)\b", clause)
        or _HOW.match(clause)
        or _REMEMBER.match(clause)
    )
    is_bound = bool(_OF_THIS_TASK.search(core) or _NAMES_CODE.search(re.sub(r"`[^`]*`", "", core)))
    is_for_good = is_for_good or bool(occasion and re.match(r"whenever|\w+ time", occasion[0], re.I))
    force = _force(clause, is_for_good=is_for_good, is_imperative=is_imperative and (bool(asking) or "?" not in clause))
    if force is None and is_correction and "?" not in clause and _IN_SOME_WAY.search(clause):
        force = "request"
    stems = _stems(f"{occasion[0] if occasion else ''} {clause}")
    if force is None or len(stems - _MANNER_VERBS) < (
        1 if force in _AT_ONCE or is_correction or _forbidden(clause) else 2
    ):
        return None
    if force == "manner" and re.match(r"(?:can|could) we|let's", core, re.I):  # a proposal for the work at hand
        force = "request"
    # A rule about a piece of code says what that code must do, unless it is given for good or names what to work with.
    is_a_requirement = is_bound and force == "order" and not (is_for_good or _WITH_WHAT.match(clause))
    force = "doubtful" if force in _AT_ONCE and (is_a_requirement or _OF_THIS_TASK.search(core)) else force
    return Directive(_as_a_note(sentence), force, stems, is_bound, is_correction, position, _forbidden(clause))


def _force(clause: str, *, is_for_good: bool, is_imperative: bool) -> Force | None:
    if (always := _ALWAYS.match(clause)) and "?" not in clause:
        return "order" if is_for_good or not always[1] else "doubtful"
    if is_for_good and (is_imperative or _HOW.match(clause)):
        return "order"
    if remember := _REMEMBER.match(clause):
        return None if "?" in clause else "reminder" if _HOW.match(clause[remember.end() :]) else "doubtful"
    if (is_imperative and _HOW.match(clause)) or (clause.lower().startswith("we use ") and "?" not in clause):
        return "manner"
    return "request" if is_imperative and _IN_SOME_WAY.search(clause.partition(" ")[2]) else None


_MANNER_VERBS = {"keep", "prefer", "avoid", "stick", "stop"}
_EMPTY = FILLER | {
    "always",
    "never",
    "remember",
    "don",
    "make",
    "sure",
    "let",
    "well",
    "possible",
    "ones",
    "each",
    "instead",
}


def _stems(text: str) -> frozenset[str]:
    return frozenset(_stem(word) for word in words(text) if word not in _EMPTY and len(word) > 1)


def _stem(word: str) -> str:
    return re.sub(r"(?<=\w{3})(?:ies|ing|ed|es|s|e|y)$", "", word)[:7]


def _as_a_note(sentence: str) -> str:
    """The operator's words, less the politeness that made them a question."""
    asked = re.match(r"(?:(?:can|could|would) (?:you|we) |please )+", sentence, re.I)
    text = re.sub(r",? please\W*$|\s*[:;]-?[)D]$", "", sentence[asked.end() if asked else 0 :], flags=re.I).rstrip(
        "?!., "
    )
    return f"{text[:1].upper()}{text[1:]}."


def _forbidden(clause: str) -> str:
    """The command in "never run go test directly"."""
    match = _FORBIDS.search(clause)
    if match is None:
        return ""
    if match[1]:
        return " ".join(match[1].split())
    command = match[2].rstrip(". ").split()
    end = next((n for n, word in enumerate(command) if word.lower() in _ENDS_A_COMMAND), len(command))
    return " ".join(command[:end])
