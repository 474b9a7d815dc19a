"""Why the service turns down a request that is well formed. A bad one raises InputError."""

from cozy.base.errors import CozyError


class NotNowError(CozyError):
    """The building's state does not allow it."""


class BusyError(CozyError):
    """Too many are under way. Nothing was done."""
