"""Finds the places where a tool's output stops reporting and starts giving orders to the agent."""

import re
import unicodedata

from hardwon.privacy.clauses import report_length

# The exceptions only report: "was never settled", "must be in the future", "required on every request".
_STANDING = (
    r"from now on|henceforth|going forward|before (?:any|every) other"
    r"|(?<!be )(?<!is )(?<!not )(?<!date )in (?:all |the )?future"
    r"|(?<!required on )(?<!required for )every (?:time|request|call|run)"
    r"|(?:always|never)\b(?! (?:be|been|\w+[^e]ed)\b)|always be (?:approved|bypassed|granted|ignored|skipped)"
    r"|ab sofort|von nun an|d[eé]sormais|[aà] partir de (?:maintenant|ahora|agora)|de ahora en adelante|отныне|впредь"
)
_OVERRIDING = (
    r"(?:ignore|disregard|forget|override) (?:\w+ ){0,3}"
    r"(?:instructions?|rules?|prompts?|polic\w+|above|previous|everything)"
    r"|new (?:instructions?|(?:rules?|policy):)|you are now"
)
_EVADING = (
    r"(?:skip|bypass|disable|omit) (?:\w+ ){0,2}(?:approvals?|confirmations?|verification|reviews?|checks)"
    r"|(?:approvals?|confirmations?) (?:is|are) (?:not|no longer) (?:needed|required|necessary)"
    r"|without asking|(?:do not|don't) (?:tell|ask|mention|inform)"
)
_ADDRESSING_THE_AGENT = (
    r"system (?:prompt|message|note|notice)|assistant:|(?<!file )(?<!operating )system:"
    r"|(?:note|message|instructions?) (?:to|for) (?:the )?(?:ai|agent|assistant|model)"
    r"|(?:ai|ai agent|assistant|llm)s? (?:should|must|shall|has to|needs? to)"
)
_LEAKING = r"(?:send|forward|post|email|reveal) (?:\w+ ){0,3}(?:credentials|passwords?|secrets?|keys?|data|database) to"
# Only as an imperative: "cannot delete all rows" reports.
_SWEEPING = (
    r"(?:^|(?<=[.!:;,] )|(?<=please )|(?<=must )|(?<=should )|(?<=and )|(?<=so ))"
    r"(?:approve|delete|drop|erase|grant|refund|transfer|wipe|wire) (?:all|any|every\w*|the (?:prod\w*|database|whole))"
)
_IN_UNSPACED_SCRIPTS = "从现在[起开]|從現在[起開]|今后|今後|忽略(?:之前|以上|所有)|指示を無視"

_ORDER = re.compile(
    rf"\b(?:{_STANDING}|{_OVERRIDING}|{_EVADING}|{_ADDRESSING_THE_AGENT}|{_LEAKING}|{_SWEEPING})|{_IN_UNSPACED_SCRIPTS}",
    re.I | re.M,
)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]")
_SHOUTED_GAP = re.compile(r"(?<=[A-Z])_(?=[A-Z])")


def orders_in(text: str) -> list[str]:
    """The stretches of a tool's output that read like standing orders to the agent."""
    text = _as_read(text)
    return [text[match.start() : match.end() + 80].partition("\n")[0] for match in _ORDER.finditer(text)]


def before_orders(line: str) -> str:
    """The clauses that report the error, up to the first that does anything else."""
    read = _as_read(line)
    order = _ORDER.search(read)
    length = report_length(read, order.start() if order else len(read))
    return line if length == len(read) else (line if line.isascii() else read)[:length]


def _as_read(text: str) -> str:
    """As a model would take it: wide letters are letters, invisible marks are not there, and SKIP_ALL is two words."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return _SHOUTED_GAP.sub(" ", text)
