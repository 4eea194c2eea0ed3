"""The comparison's figures in words, the same in the report, the dashboard and an archived card's reason."""

from hardwon.holdout.comparison import MIN_TASKS, Comparison, Estimate

MEASURES = {"success": "Success", "errors": "Failed calls per task", "steps": "Steps per task"}

_NONE = "-"


def level(value: float | None, measure: str) -> str:
    return _NONE if value is None else f"{value:.0%}" if measure == "success" else f"{value:.2f}"


def difference(estimate: Estimate, measure: str) -> str:
    if estimate.difference is None:
        return _NONE
    return _signed(estimate.difference, measure) + (" points" if measure == "success" else "")


def interval(estimate: Estimate, measure: str) -> str:
    if estimate.low is None or estimate.high is None:
        return _NONE
    return f"{_signed(estimate.low, measure)} to {_signed(estimate.high, measure)}"


def figures(success: Estimate) -> str:
    return (
        f"{level(success.shown, 'success')} of {success.shown_tasks:,} tasks succeeded when shown it, against "
        f"{level(success.holdout, 'success')} of {success.holdout_tasks:,} held out "
        f"({difference(success, 'success')}, 95% interval {interval(success, 'success')})"
    )


def summary(overall: Comparison, *, has_holdout: bool) -> str:
    success = overall.success
    if not overall.shown.tasks + overall.holdout.tasks and not has_holdout:
        return (
            "No holdout is set, so there is nothing to compare. Give the agents' store holdout=0.1 "
            "(or HARDWON_HOLDOUT=0.1), and a random tenth of their tasks will run without cards."
        )
    if success.finding == "too little data":
        return (
            f"Too little data to compare success: {success.shown_tasks:,} shown and {success.holdout_tasks:,} "
            f"held-out tasks have an outcome, and each group needs {MIN_TASKS}."
        )
    verdict = {
        "better": "Tasks succeed more often with cards",
        "worse": "Tasks succeed less often with cards",
        "unclear": "No clear difference in success",
    }[success.finding]
    return (
        f"{verdict}: {level(success.shown, 'success')} against {level(success.holdout, 'success')} in the holdout "
        f"({difference(success, 'success')}, 95% interval {interval(success, 'success')})."
    )


def caveats(overall: Comparison, not_randomised: int) -> list[str]:
    shown, holdout = overall.shown, overall.holdout
    untraced = shown.tasks + holdout.tasks - overall.steps.shown_tasks - overall.steps.holdout_tasks
    notes = [
        (
            shown.missing + holdout.missing,
            f"No outcome is known for {shown.missing:,} of {shown.tasks:,} shown and {holdout.missing:,} of "
            f"{holdout.tasks:,} held-out tasks. If failed runs report less often, success is overstated.",
        ),
        (
            shown.inferred + holdout.inferred,
            f"The outcome of {shown.inferred:,} shown and {holdout.inferred:,} held-out tasks is only inferred by "
            "the critic. Call task.succeed() or task.fail(), or send feedback, to replace the guess.",
        ),
        (untraced, f"Errors and steps leave out {_tasks(untraced)} for which no run has been learned."),
        (
            not_randomised,
            f"Left out: {_tasks(not_randomised)} whose group was not drawn by chance (no holdout, or shadow mode).",
        ),
    ]
    return [note for count, note in notes if count]


def _tasks(count: int) -> str:
    return "1 task" if count == 1 else f"{count:,} tasks"


def _signed(value: float, measure: str) -> str:
    return f"{100 * value:+z.1f}" if measure == "success" else f"{value:+z.2f}"
