"""What can go wrong in deciding."""

from hardwon.errors import Conflict, HardwonError, InvalidInput


class NoQuorum(HardwonError):
    """No candidate had enough approvals, so nothing was decided."""


class CandidateRefused(Conflict):
    """The output is blacklisted, fails the task's policy, or reuses a decision that has been withdrawn."""


class ExecutorFailed(HardwonError):
    """The executor raised, or returned something that is not JSON."""


class RuntimeFailed(HardwonError):
    """An HTTP runtime could not be reached, or its answer breaks the protocol."""


class BadSignature(InvalidInput):
    """The signature is wrong, or its key has no say in the matter."""
