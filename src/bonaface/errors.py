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


class OutdatedModelError(ModelError):
    """A stored model was fitted to weights that have been replaced. The message says how to renew it."""


class UsageError(BonafaceError):
    """The request cannot be carried out as it was made."""


def require(*modules: str, extra: str) -> None:
    """Raise `UsageError`, with a command that installs them, if any of an extra's modules is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        from importlib.metadata import requires

        # The packages themselves, since whoever installed a wheel may have no source to name an extra of.
        needs = (each.partition(";") for each in requires("bonaface") or ())
        packages = " ".join(f'"{name.strip()}"' for name, _, marker in needs if f"'{extra}'" in marker)
        raise UsageError(
            f"This needs {', '.join(missing)}, from the '{extra}' extra. Run: pip install {packages}"
        )


def require_analysis() -> None:
    """For the jobs that measure, plot or fit. Screening needs none of these, which fill 450 MB."""
    require("matplotlib", "polars", "scipy", "sklearn", extra="analysis")
