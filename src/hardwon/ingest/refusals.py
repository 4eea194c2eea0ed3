"""Tells a call that was refused or stopped from one that failed.

A person, a deny rule, a sandbox or a hook that says no has set a limit. What the agent then does to get round it is
no fix. The agent's harness writes these results, not the tool, so each has one of a few known openings.
"""

import re

_OPENING = 600
_CALL = r"(?:mcp\ )?(?:tool\ (?:call|use|execution)|tool|call|command|execution|exec\ command|patch|edit)"
_WORK = rf"(?:{_CALL}|request|operation|action|permission)"

_BY_A_PERSON = rf"""
      the\ user\ (?:doesn't|does\ not)\ want\ to\ (?:proceed|take\ this\ action)
    | (?:the\ )?user\ (?:has\ )?(?:rejected|denied|declined|cancell?ed|aborted|interrupted|did\ not\ (?:allow|approve))
        (?:\W{{0,2}}\Z|\ (?:the\ |this\ )?{_WORK})
    | (?:[\w-]{{1,20}}\ ){{0,3}}(?:was\ )?(?:interrupted|rejected|aborted|denied|declined)\ by\ (?:the\ )?user\b
    | (?:{_WORK}\ ){{0,3}}(?:was\ )?cancell?ed\ by\ (?:the\ )?user\b
    | operation\ cancell?ed\]\ reason:
    | (?:the\ )?tool\ (?:call|execution|use)\ (?:\S{{1,80}}\ with\ id\ \S{{1,80}}\ )?was
        \ (?:denied|rejected|cancell?ed|not\ approved|interrupted)
"""
# "Denied by policy" is also how a bank refuses a refund, so what is denied must be the call itself.
_BY_A_RULE = rf"""
      (?:(?:the|this)\ )?{_CALL}\ (?:for\ )?(?:["'`][^\n]{{1,200}}["'`]\ )?(?:was\ |is\ |has\ been\ )?
        (?:blocked|denied|rejected|stopped)\ by\ (?:\S{{1,30}}\ ){{0,3}}(?:policy|rules?|permissions?|configuration)\b
    | (?:(?:the|this)\ )?(?:{_WORK}\ )?(?:was\ |is\ |has\ been\ )?(?:blocked|denied|rejected|stopped)
        \ by\ (?:\S{{1,30}}\ ){{0,3}}(?:hook|deny\ rule|sandbox|guardrail|hardwon)\b
    | permission\ for\ this\ (?:tool\ use|action)\ (?:was|has\ been)\ (?:denied|not\ settled)
    | claude\ requested\ permissions\ to\ | permission\ denied\ and\ could\ not\ request\ permission
    | \w{{1,30}}\ in\ '[^\n]{{1,300}}'\ needs\ approval\.
    | this\ (?:\w{{1,20}}\ )?command\ (?:requires\ approval|contains\ multiple\ operations)
    | .{{1,300}}\ was\ blocked\.\ for\ security,\ claude\ code | .{{1,100}}\ is\ denied\ by\ your\ permission\ settings
    | the\ user\ has\ specified\ a\ rule\ which\ prevents | this\ action\ was\ rejected\ due\ to\ unacceptable\ risk
    | pretooluse(?::\S{{1,200}})?\ (?:hook\ |\[) | hook\ pretooluse\S{{0,200}}\ (?:denied|blocked)
    | \w{{1,100}}\ operation\ blocked\ by\ hook | tool\ execution\ blocked:
    | (?:patch|write_stdin)\ rejected: | `.{{1,500}}`\ rejected:\ | approval\ policy\ is\ | failed\ in\ sandbox
    | \w{{1,30}}\ failed\b.{{0,500}}\b(?:rejected\(|sandbox\(denied|sandboxdenied)
    | mcp\ tool\ call\ requires\ approval | network\ access\ to\ "\S{{1,300}}"\ (?:was|is)\ blocked\ by\ policy
"""
_BY_THE_HARNESS = r"""
      sibling\ tool\ call\ errored | cancell?ed:\ parallel\ tool\ call | aborted\Z
    | tool\ not\ executed\ -\ a\ final\ result
"""
_REFUSAL = re.compile(
    rf"\W{{0,3}}(?:(?:script\ )?error:\s|wall\ time:[^\n]{{1,30}}\n)?(?:{_BY_A_PERSON}|{_BY_A_RULE}|{_BY_THE_HARNESS})",
    re.X | re.I,
)
# The command stands in the middle, and may be longer than the opening.
_DENIED = re.compile(r"(?:Error: )?Permission to \w{1,20} (?=.*? has been denied)", re.S)
_LAST_WORDS = ("[Request interrupted by user for tool use]", "</sandbox_violations>")

_REASON = re.compile(r"(?:\b[Tt]he user said|with the following feedback|provided the following feedback"
                     r"|User feedback|with reason):\s")  # fmt: skip
_ADDED_TO_THE_REASON = re.compile(r"\n\nNote: The user's next message|<system-reminder>|</feedback>")
_WRITTEN_FOR_THE_USER = "The user wants to clarify these questions."
_A_PERSON = re.compile(rf"\W{{0,3}}(?:error:\ )?(?:{_BY_A_PERSON}|permission\ for\ this\ tool\ use\ was)", re.X | re.I)


def is_interruption(text: str) -> bool:
    """Whether a result says that the call was refused or stopped."""
    return bool(_REFUSAL.match(text[:_OPENING]) or _DENIED.match(text)) or text.endswith(_LAST_WORDS)


def meets_a_sandbox(output: str) -> bool:
    """Whether a failed command's output holds what an operating system says when a sandbox stops a program."""
    return any(words in output.lower() for words in ("read-only file system", "operation not permitted"))


def unconfirmed(result: str) -> str:
    """For a refusal that the tool may have written itself: the same words, in which `typed_reason` finds nobody's.

    The label is in the text so that it lasts when the step, by then `interrupted`, is stored, sent or read again.
    """
    return f"[unconfirmed] {result}" if typed_reason(result) else result


def typed_reason(result: str) -> str:
    """The words that a person typed when rejecting the call. Empty if there were none, or a rule or a hook said no."""
    said = _REASON.search(result[:_OPENING]) if _A_PERSON.match(result[:_OPENING]) else None
    if said is None:
        return ""
    words = _ADDED_TO_THE_REASON.split(result[said.end() :], maxsplit=1)[0].strip().removeprefix("<feedback>").strip()
    return "" if words.startswith(_WRITTEN_FOR_THE_USER) else words
