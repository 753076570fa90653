"""Expected failures. Each message names the cause and the next step, and is shown as it is."""


class DumaError(Exception):
    pass


class Refused(DumaError):
    """The input breaks a rule or a limit."""


class NotFound(DumaError):
    """There is no such question."""


class Conflict(DumaError):
    """The request came too late, or while something else was under way."""


class Unavailable(DumaError):
    """Something that Duma relies on is missing or failing: the disk, the microphone, the server."""
