"""The faults a user can mend. Each message names the cause and, where there is one, the remedy."""


class WerwatchError(Exception):
    """The base of every error that werwatch raises on purpose."""


class InputError(WerwatchError):
    """A file or an argument cannot be used as it is."""


class LimitError(InputError):
    """An input is past one of the limits in `werwatch.pipeline.limits`."""


class NotFoundError(WerwatchError):
    """A workspace, test set, run or incident does not exist."""


class SettingsError(WerwatchError):
    """`werwatch.toml` holds a key or a value that is not allowed."""


class StoreError(WerwatchError):
    """The store cannot be read or written."""
