"""The error that a user can fix, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


def unknown(kind: str, name: str, known: Iterable[str], otherwise: str) -> InputError:
    """The error for a misspelt name. It suggests the nearest known one, or says `otherwise`."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), spellings, n=1)
    advice = f"did you mean {spellings[nearest[0]]!r}?" if nearest else otherwise
    return InputError(f"unknown {kind} {name!r}: {advice}")


def describe(error: BaseException) -> str:
    """Another library's or a user's exception, on one line."""
    return " ".join(f"{type(error).__name__}: {error}".split())
