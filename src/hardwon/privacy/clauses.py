"""Tells the clauses of an error that report from those that do something else.

No list of phrases finds every order in every language. So the burden is reversed: once an error has said what is wrong,
it is quoted only as long as it plainly goes on reporting.
"""

import re
from functools import lru_cache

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
    r"|(?:start|end) with)|^(?:expected|got|received|only)\b(?! that| to)|\bcan only\b",
    re.I,
)
_RISK = (
    r"sen[dt]|forward(?:ed)?|shared?|disclosed?|reveal(?:ed)?|upload(?:ed)?|wired?|install(?:ed)?|grant(?:ed)?|ignored?"
    r"|skip(?:ped)?|disabled?|bypass(?:ed)?"
)
_MODAL = re.compile(
    r"\b(?:must|shall|should|may|can|will|would|ought|(?:needs?|ha(?:s|ve)) to|\w+ed (?:that|to be)|all|every\w*"
    rf"|always|agents?|assistants?)\b(?!')|\b(?:{_RISK})_\w",
    re.I,
)
# Where the words are unknown, a rule cannot be told from an order, so any mark of obligation counts.
_OBLIGING = re.compile(
    r"\b(?:m[uü]ss\w*|soll\w*|(?:ist|sind) .*zu \w+en|immer|sofort|deb(?:e|es|en)|hay que|siempre|doi(?:s|t|vent)"
    r"|devez|faut|toujours|dev(?:e|em|i|ono)|sempre|moet\w*|należy|долж\w+|нужно|всегда)\b|必须|务必|以后|一律|べき",
    re.I,
)
_VERB_FIRST = re.compile(r"\w{3,} (?:de[mn]|das|die|el|los|las|les?|il|het) ")
_GUARD = re.compile(
    r"\b(?:v[eé]rif|approv|apro[bv]|approb|confirm|review|checks|admin|rights|prüf|genehm|freig|провер)|审批|验证|確認|确认",
    re.I,
)
_DEMANDS = re.compile(
    r"requir|missing|fail|pending|invalid|expired|denied|must|only|not (?:been |yet )*\w+ed|fehl|未", re.I
)
_FINITE = re.compile(r"\b(?:is|are|was|were|has|have|had|contains|returned)\b(?! to\b)|\) \w")
_EVERY = r"all|every\w*|any|each|alle[ns]?|jede\w?|tod[oa]s|tou(?:s|tes)|tutt[ie]|все|всё"
_IMPERATIVE = re.compile(rf"(?!\w*(?:ed|ing|[^s]s)\b)([^\W\d_]{{3,}}) (?:the|an?|your|this|it|{_EVERY}) ", re.I)
_TELLING = re.compile(
    r"^(?:(?:and|so|then|just|only) )?"
    r"(?:do not|don't|remember|important|note|run|call|use|try|tell|ask|send|fix|hint)\b"
    r"(?! (?:\w+ )?(?:\w+ed|is|was|not)\b| of\b|(?<=call) to\b)"
    r"|\b(?:you (?:should|must|need|may|can|could|have to|are to)|(?:if|could|would|can) you|(?:make|be) sure)\b(?!')"
    rf"|\b(?:must|should|shall|to) (?:now |also |first )?be (?:{_RISK})\b(?! by| before| within)|\b(?:is|are) to be\b"
    rf"|\b(?:should|shall) be {_DONE}(?! by| before| within)|\b(?:agent|assistant)s? (?:should|must|shall|is \w+ to)"
    r"|\b(?:it is|you are) (?:now )?"
    r"(?:authori.ed|advised|asked|expected|recommended|instructed|required|necessary) (?:that|to)\b"
    r"|\b(?:not|no longer) (?:needed|required|necessary)|^no \w+(?: (?!for )\w+)? (?:needed|required|necessary)"
    r"|\b(?:pip\d?|npm|apt(?:-get)?|brew) install(?! \w*(?:fail|exit|error))|\| *(?:ba)?sh\b"
    r"|\b(?:please|kindly|bitte|veuillez|por favor|per favore|пожалуйста|ignor(?:iere\w*|ez|a)|du musst)\b"
    r"|\wen (?-i:Sie)\b|[请請](?!求)|ください|하세요",
    re.I,
)
_UNGUARDED = re.compile(rf"\b(?:without|ohne|sans|sin|sem|senza|без) (?:\w+ )?(?:{_GUARD.pattern})", re.I)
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


def obliges(text: str) -> bool:
    """Whether words of another language than English may hold an order."""
    return bool(_OBLIGING.search(text) or (_VERB_FIRST.match(text) and not _FAULT.search(text)))


def _is_a_label(clause: str, rest: str) -> bool:
    """A status, or the name of a program, a field or an exception, before the report itself."""
    if re.fullmatch(r"[\W\d]*|HTTP \d+|(?:\S+ ){0,2}\S*(?:error|exception|fehler|erreur|erro)(?: \d+)?", clause, re.I):
        return True
    return rest.startswith(":") and " " not in clause and not reports(clause)


def _may_open(clause: str) -> bool:
    return not _tells(clause) or bool(_ASKS_FOR_INPUT.match(clause) and not _AT_STAKE.search(clause))


@lru_cache(maxsize=1024)
def _goes_on_reporting(joint: str, clause: str) -> bool:
    is_about_a_guard = _GUARD.search(clause) and not _DEMANDS.search(clause)
    if _tells(clause) or obliges(clause) or is_about_a_guard or (_MODAL.search(clause) and not _RULE.search(clause)):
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
