"""The errors that bonaface raises on purpose. Each message names the cause and is fit to show a user."""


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
