"""Failures that a user can mend. The command line prints them without a traceback."""


class UserError(Exception):
    """The command cannot go on. The message names the place, the cause and the way out."""


class InputError(UserError):
    """A file or an argument is wrong."""
