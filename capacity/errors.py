class UserError(Exception):
    """Something that the user can mend. Its message names the cause and is shown without a traceback."""


class NotAllowedError(UserError):
    """This person may not do that."""


class ConflictError(UserError):
    """Things have moved on, or something else is in the way."""
