"""The errors that bonaface raises on purpose. Each message names the cause and is fit to show a user."""

from importlib.util import find_spec


class BonafaceError(Exception):
    """Base of every error that is not a bug in bonaface."""


class InputError(BonafaceError):
    """A photo or video cannot be read or used."""


class TooLargeError(InputError):
    """An input is past a stated limit."""


class TableError(BonafaceError):
    """A manifest, score file or other table is unreadable or ambiguous."""


class ModelError(BonafaceError):
    """A model is missing, damaged or does not fit the job."""


class UsageError(BonafaceError):
    """The request cannot be carried out as it was made."""


def require(*modules: str, extra: str) -> None:
    """Stop with the install command if an optional dependency is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UsageError(
            f"This needs {', '.join(missing)}, from the '{extra}' extra. "
            f'In bonaface\'s source folder, run: pip install ".[{extra}]"'
        )
