"""Refusals whose message is written for the user, and holds no secret."""


class FarmError(Exception):
    """Show the message, with no traceback."""


class Invalid(FarmError):
    """The request makes no sense, whatever the farm's state."""


class NotFound(FarmError):
    """There is no such job, sample or token."""


class Conflict(FarmError):
    """The request does not fit the present state of a job, a token or a folder."""


class OverBudget(Conflict):
    """A budget is spent, and must be raised first."""


class Unavailable(FarmError):
    """The database, the store or the workers cannot be used just now."""
