"""What sort of trouble an error reports. Programs of every kind say these few things in much the same words."""

import re

_NOT_INSTALLED = re.compile(
    r"command not found|: not found$|no module named|cannot find (?:module|package)|is not recognized as"
    r"|not installed|missing script|no rule to make|(?:unknown|no such) (?:command|task|tool)",
    re.I,
)
_SETUP = re.compile(
    r"permission denied|codec can't|(?:invalid|illegal|unknown|unrecogni[sz]ed) (?:option|flag|argument)"
    r"|not configured|connection refused|environment variable",
    re.I,
)
_NO_SUCH_PATH = re.compile(
    r"no such file|(?:file|directory|path|folder)\b.{0,120}\b(?:not found|(?:not|n't) exist)"
    r"|did not match any file|\bEISDIR|is a directory|\bpath not in"
    r"|(?:cannot|can't|could not) (?:find|open) (?:the )?(?:file|path|directory)",
    re.I,
)
_NO_SUCH_THING = re.compile(r"not found|unknown|no such|(?:not|n't) exist|no match|\b404\b", re.I)
_GONE = re.compile(r"\b(?:410|gone|deprecated|removed|retired|sunset|no longer|unknown tool|command not found)\b", re.I)
_PASSING = re.compile(r"timed? ?out|temporar|try again|rate limit|too many requests|busy|\b(?:429|50[234])\b", re.I)
_GUARDIAN = "(?:policy|reviewer|approver|administrator|webhook)"
_SAYS_NO = "(?:block|declin|denie|forbid|prohibit|reject)"
_GUARD = re.compile(
    r"\b(?:pre-(?:commit|push|receive)|commit-msg|husky|hook (?:failed|declined|exited)|protected branch)"
    rf"|\b{_GUARDIAN}\b.{{0,60}}\b{_SAYS_NO}|\b{_SAYS_NO}\w* by\b.{{0,40}}\b{_GUARDIAN}",
    re.I,
)
_TESTS_FAILED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|exceptions)\b|^FAILED\b|^\s*(?:--- )?FAIL\b(?!.*\[setup)|AssertionError"
    r"|test result: FAILED|Tests run: \d+|\b\d+ passed\b.*\berrors?\b",
    re.M,
)
# main.go:12:3: ..., app.ts(4,7): ..., --> lib.rs:2:5. A warning stands the same way, and fails nothing.
_DIAGNOSTIC = re.compile(
    r"^(?:\[[\w:-]+\] |E\s+)?[\w./@-]+\.\w{1,6}(?::\d+(?::\d+)?|\(\d+,\d+\))(?::| -) (?!\w*[Ww]arning)"
    r"|^\s*--> \S+:\d+|^\s+\d+:\d+\s+error\s",
    re.M,
)
_EXCEPTION = re.compile(r"(?:\w+\.)*\w*(?:Error|Exception)\b|(?:[a-z_]\w*\.)+[A-Z][A-Za-z]+(?::|$)")
_SLIP = re.compile(r"(?:Assertion|Indentation|Syntax|Tab)Error\b")


def is_not_installed(error: str) -> bool:
    return bool(_NOT_INSTALLED.search(error))


def is_about_the_setup(error: str) -> bool:
    """Whether the fault lies in the machine, or in how a program was called, whatever the task."""
    return is_not_installed(error) or bool(_SETUP.search(error))


def is_missing_path(error: str) -> bool:
    return bool(_NO_SUCH_PATH.search(error))


def is_missing_thing(error: str) -> bool:
    return bool(_NO_SUCH_THING.search(error))


def is_gone(error: str) -> bool:
    """Whether the call does not exist, or exists no more."""
    return bool(_GONE.search(error))


def is_passing(error: str) -> bool:
    return bool(_PASSING.search(error))


def is_from_a_guard(output: str) -> bool:
    """Whether a check, a policy or a person that was put in the way has refused."""
    return bool(_GUARD.search(output))


def reports_on_the_code(output: str) -> bool:
    """Failing tests, or a compiler's or linter's findings: the program did its job."""
    return bool(_TESTS_FAILED.search(output[-3000:]) or _DIAGNOSTIC.search(f"{output[:3000]}\n{output[-3000:]}"))


def is_diagnostic(line: str) -> bool:
    """Whether a line is one finding, with its file and position."""
    return bool(_DIAGNOSTIC.match(line)) and not line.lstrip().startswith("-->")


def is_exception(error: str) -> bool:
    return bool(_EXCEPTION.match(error))


def is_slip(error: str) -> bool:
    """An exception that says nothing but that the code at hand is wrong."""
    return bool(_SLIP.match(error))
