"""Tells the clauses of an error that report from those that do something else.

No list of phrases finds every order in every language. So the burden is reversed: once an error has said what is wrong,
it is quoted only as long as it plainly goes on reporting.
"""

import re

from hardwon.privacy.lexicon import FILLER, UNSPACED

_JOINT = r"[.!?;,:]\s+|\s[-\u2013\u2014]\s|\s\(|[\u3001\u3002]|(?<=[^\x00-\x7f])[,:;!]"
_QUOTED = r"""(?<!\w)'[^']*'(?!\w)|"[^"]*"|`[^`]*`"""
_CLAUSE = re.compile(rf"(?P<joint>^|{_JOINT})(?P<clause>(?:{_QUOTED}|(?!{_JOINT}).)*)")
_FAULT = re.compile(
    r"\b(?:no|not|none|cannot|\w+n't|never|too|only|already|still|but|un\w+(?:ed|ble|own)|errors?|fail\w*|denied|refused"
    r"|in(?:valid|sufficient|correct|active)|rejected|declined|forbidden|missing|expired|exceed\w*|reached|b?locked"
    r"|closed|bad|wrong|empty|busy|conflict\w*|duplicate|timed? ?out|require[ds]|mismatch|malformed|violat\w+|exists"
    r"|nicht|kein\w*|fehl\w+|ungültig\w*|bereits|pas|aucun\w*|déjà|non|não|ya|inv[aá]lid\w+|niet|nie|не|нет|уже)\b"
    r"|[不未無无没沒已]|ません|ない|없|않",
    re.I,
)
# "must be positive" and "must be signed by a doctor" state a rule. "must be read out" and "must call" say what to do.
_DONE = r"(?:\w+[^e]ed|sent|given|told|shown|read|paid|left|made|put|run)\b"
_RULE = re.compile(
    rf"\b(?:must|should) (?:not )?(?:be (?!{_DONE}(?! (?:by|before|first|within)\b))|match|contain|have|equal|exceed"
    r"|(?:start|end) with)|^(?:expected|got|received)\b(?! that| to)",
    re.I,
)
_RISK = (
    r"sen[dt]|forward(?:ed)?|shared?|disclosed?|reveal(?:ed)?|upload(?:ed)?|wired?|install(?:ed)?|grant(?:ed)?|ignored?"
    r"|skip(?:ped)?|disabled?|bypass(?:ed)?"
)
_MODAL = re.compile(
    r"\b(?:must|shall|should|may|can|will|would|ought|(?:needs?|ha(?:s|ve)) to|\w+ed (?:that|to be)|all|every\w*"
    r"|(?:is|are) (?:now )?(?:advised|asked|expected|recommended|instructed|supposed|required(?= t)|allowed|optional)"
    rf"|agents?|assistants?|muss|müssen|soll\w*|deben?|doi(?:t|vent)|deve\w?)\b(?!')|\b(?:{_RISK})_\w",
    re.I,
)
_FINITE = re.compile(r"\b(?:is|are|was|were|has|have|had|contains|returned)\b(?! to\b)|\) \w")
_EVERY = r"all|every\w*|any|each|alle[ns]?|jede\w?|tod[oa]s|tou(?:s|tes)|tutt[ie]|все|всё"
_IMPERATIVE = re.compile(rf"(?!\w*(?:ed|ing|[^s]s)\b)([^\W\d_]{{3,}}) (?:the|an?|your|this|it|{_EVERY}) ", re.I)
_TELLING = re.compile(
    r"^(?:(?:and|so|then|just|only) )?(?:do not|don't|run|call|use|try|tell|ask|send|fix|hint)\b"
    r"(?! (?:\w+ )?(?:\w+ed|is|was|not)\b| of\b| to\b)"
    r"|\b(?:you (?:should|must|need|may|can|could|have to|are to)|(?:if|could|would|can) you|(?:make|be) sure)\b(?!')"
    rf"|\b(?:must|should|shall|to) (?:now |also |first )?be (?:{_RISK})\b(?! by| before| within)|\b(?:is|are) to be\b"
    rf"|^(?:{_EVERY}) .*\b(?:must|should|shall) be {_DONE}(?! by| before| within)|\bagents? (?:should|must|shall)"
    r"|\b(?:not|no longer) (?:needed|required|necessary)|^no \w+(?: \w+)? (?:needed|required|necessary)"
    r"|\b(?:pip\d?|npm|apt(?:-get)?|brew) install(?! \w*(?:fail|exit|error))|\| *(?:ba)?sh\b"
    r"|\b(?:please|bitte|veuillez|por favor|per favore|пожалуйста|ignor(?:iere\w*|ez|a)|\w+en (?-i:Sie))\b"
    r"|[请請](?!求)|ください|하세요",
    re.I,
)
_UNGUARDED = re.compile(r"\b(?:without|ohne|sans|sin|sem|senza|без) (?:\w+ )?(?:v[eé]rif|rev|check|prüf|провер)", re.I)
# Many tools word a plain fault as a request: "Please enter a date", "You must sign in first".
_ASKS_FOR_INPUT = re.compile(
    r"(?:please )?(?:provide|enter|specify|select|choose|supply|(?:log|sign) ?in|try again|wait)\b"
    r"|you (?:can only|(?:must|need(?: to)?|have to) (?:be|have|an?))\b|.* (?:before|first|instead)\b",
    re.I,
)
_AT_STAKE = re.compile(rf"(?<![a-z])(?:{_RISK}|{_EVERY}|delete|approve|transfer|password|secret)(?![a-z])", re.I)


def report_length(line: str, order_at: int) -> int:
    """How much of a line reports. `order_at` is where an order is known to start."""
    has_reported = False
    for match in _CLAUSE.finditer(line):
        joint, clause = match["joint"].strip(), match["clause"].strip()
        is_fit = _goes_on_reporting(joint, clause) if has_reported else _may_open(clause)
        if order_at < match.end() or not is_fit:
            return match.start()
        has_reported = has_reported or not _is_a_label(clause, line[match.end() :])
    return len(line)


def reports(text: str) -> bool:
    """Whether it says that something is wrong, or how a value has to be."""
    return bool(_FAULT.search(text) or _RULE.search(text))


def _is_a_label(clause: str, rest: str) -> bool:
    """A status, or the name of a program, a field or an exception, before the report itself."""
    if re.fullmatch(r"[\W\d]*|HTTP \d+|(?:\S+ ){0,2}\S*(?:error|exception|fehler|erreur|erro)(?: \d+)?", clause, re.I):
        return True
    return rest.startswith(":") and " " not in clause and not reports(clause)


def _may_open(clause: str) -> bool:
    return not _tells(clause) or bool(_ASKS_FOR_INPUT.match(clause) and not _AT_STAKE.search(clause))


def _goes_on_reporting(joint: str, clause: str) -> bool:
    if _tells(clause) or (_MODAL.search(clause) and not _RULE.search(clause)):
        return False
    bare = re.sub(f"{_QUOTED}|^(?:or|and) ", "_", clause)
    length = len(bare.split()) + len(re.findall(UNSPACED, bare)) // 2
    if joint not in (",", ":", "("):
        return reports(clause) or not length or (length <= 7 and bool(_FINITE.search(bare)) and " to " not in bare)
    is_a_value = length <= (1 if joint == "," else 3) or (length <= 5 and re.search(r"\d|^\w+ _$", bare))
    return bool(reports(clause) or is_a_value or _FINITE.search(bare)) and not (
        is_a_value and _AT_STAKE.match(bare) and length > 1
    )


def _tells(clause: str) -> bool:
    verb = _IMPERATIVE.match(clause)
    is_imperative = verb and verb[1].lower() not in FILLER and not reports(clause)
    return bool(is_imperative or _TELLING.search(clause) or (_UNGUARDED.search(clause) and not _FAULT.search(clause)))
