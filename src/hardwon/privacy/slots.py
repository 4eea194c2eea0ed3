"""The places in an error where a value stands, whatever words fill them: after a label, in a list, in capitals."""

import re
from collections.abc import Iterator

from hardwon.privacy.clauses import reports
from hardwon.privacy.lexicon import FILLER, PEOPLE, is_also_a_name, is_common, is_everyday, is_proper, words
from hardwon.privacy.origins import CHOICES, DOCUMENT, is_personal_key

Span = tuple[int, int]

_ITEM = r"(?:'[^']{1,60}'|[^\W\d][\w.@-]*+)"
_LIST = re.compile(
    rf"(?<![\w'])(?:{_ITEM}(?:, ?{_ITEM}){{2,}}|(?:(?<=[:\[({{])|(?<=: )|(?<=one of )){_ITEM}(?:, ?{_ITEM})+)"
    rf"(?:,? (?:or|and) {_ITEM})?(?! \w)"
)
_FIELD = re.compile(r"(?<![\w-])([A-Za-z_]+)(?:\)=\(|=|: )('[^']{1,60}'|[^\s,;:()][^,;:()]{0,40}(?=[,;)]|$)|[\w.-]+)")
_WORDS_IN_A_ROW = re.compile(r"(?<![\w'<-])[^\W\d_]+(?: [^\W\d_]+)*(?![\w>-])")
_CONTENT = rf"\b(?!(?:{'|'.join(sorted(FILLER))}|already|cannot|file|document|attachment)\b)[a-z]+"
_FULL_NAME = re.compile(rf"\b(?:{'|'.join(sorted(PEOPLE))}|by|mrs?|dr) ({_CONTENT}) (?!will)([a-z]+)")
_HOLDS_TITLES = re.compile(
    r"\b(?:file|folder|document|title|page|note|event|meeting|project|open|delete|move|rename)s?\b", re.I
)
# After "titled" or "treated for", before "street", after the last colon, and in a file's name that has spaces.
_TITLE = re.compile(
    rf"\b(?:titled|named|called|(?:treated|positive) for|diagnosed with|suffers from|history of)"
    rf"(?: an?)?((?: {_CONTENT})+)"
    rf"|\d ((?:\w+ ){{1,2}})(?=(?i:street|road|avenue|lane)\b)|: ({_CONTENT}(?: {_CONTENT}){{1,2}})(?<!ed)$"
    rf"|\b(?:file|folder|document|\w*sheet|note|event|project) ((?:{_CONTENT} ){{2,4}})(?=is|was|already|cannot)"
    rf"|(?:^|: |/|{_CONTENT} |file )((?:{_CONTENT} ){{1,3}})(?=[\w-]+{DOCUMENT})"
)
_NAMES_NO_PERSON = CHOICES | {
    "argument",
    "currency",
    "key",
    "parameter",
    "permission",
    "property",
    "role",
    "scope",
    "tool",
}


def somebodys(text: str) -> Iterator[Span]:
    """Where the error itself says that a person is named. Every task may be shown the same list of owners."""
    for match in _LIST.finditer(text):
        labels = [word.removesuffix("s") for word in words(text[: match.start()])[-8:]]
        label = next((word for word in reversed(labels) if word in PEOPLE or word in _NAMES_NO_PERSON), "")
        has_a_stranger = not all(is_everyday(item) for item in re.findall(_ITEM, match[0]))
        if label not in _NAMES_NO_PERSON and (has_a_stranger or (label and label in labels[-5:])):
            yield match.span()
    for match in _FIELD.finditer(text):
        if is_personal_key(match[1]) and not reports(match[2]) and len(words(match[2])) <= 3:
            yield match.span(2)
    yield from _beside_a_name(text)


def _beside_a_name(text: str) -> Iterator[Span]:
    for match in re.finditer(r"\b(\w+) (?:and|or) (\w+)", text):
        if any(map(is_proper, match.groups())) and not any(map(is_common, match.groups())):
            yield from (match.span(1), match.span(2))
    for match in _FULL_NAME.finditer(text):
        if is_proper(match[2]) or is_also_a_name(match[2]):
            yield match.span(1)
    for span, run, _ in _capitalised(text):
        if any(map(is_proper, run)) or not any(map(is_common, run[-2:])):
            yield span


def titles(text: str) -> Iterator[Span]:
    """Where everyday words may add up to the name of somebody's file, meeting or firm."""
    for span, run, following in _capitalised(text):
        is_a_kind = following.islower() and following not in FILLER and not reports(following)  # "Basic Economy fares"
        if not (is_a_kind or reports(" ".join(run)) or span == (0, len(text)) or " ".join(run).isupper()):
            yield span
    for match in _TITLE.finditer(text):
        if not reports(match[match.lastindex or 0]):
            yield match.span(match.lastindex or 0)
    if _HOLDS_TITLES.search(text):
        yield from (match.span() for match in re.finditer(r"(?<!\w)'[^\W_]+'", text))


def _capitalised(text: str) -> Iterator[tuple[Span, list[str], str]]:
    """Two or more words in a row that start with a capital, and the word after them."""
    for row in _WORDS_IN_A_ROW.finditer(text):
        if row[0].partition(" ")[2].islower():
            continue
        initials = "".join("A" if word[0].isupper() and word.lower() not in FILLER else "a" for word in row[0].split())
        found = list(re.finditer(r"\S+", row[0]))
        for run in re.finditer("AA+", initials):
            inside, following = found[run.start() : run.end()], found[run.end() : run.end() + 1]
            span = row.start() + inside[0].start(), row.start() + inside[-1].end()
            yield span, [word[0] for word in inside], following[0][0] if following else ""
