"""Every error that hardwon raises derives from `HardwonError`."""

from collections.abc import Iterator
from contextlib import contextmanager


class HardwonError(Exception):
    """The root of hardwon's errors."""


class InvalidInput(HardwonError, ValueError):
    """An argument, a setting or a file is not what the call needs."""


class NotFound(HardwonError, LookupError):
    """The tenant has nothing under that id."""


class Conflict(HardwonError):
    """What the call would change has changed meanwhile, or its id is taken by something else."""


class StorageError(HardwonError):
    """The database is unreachable, full, damaged, read-only or of another format."""


class EmbedderUnavailable(HardwonError):
    """The embedding model could not be downloaded or loaded."""


class MissingExtra(HardwonError, ImportError):
    """The feature needs an optional part of the package."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wraps the imports of an optional feature, so that a missing one names its extra."""
    try:
        yield
    except MissingExtra:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"This needs hardwon's {extra!r} extra ({error.name} is not installed). "
            f"In hardwon's folder, run: pip install '.[{extra}]'"
        ) from error
