"""The one exception that stands for a user's mistake."""


class UserError(Exception):
    """Bad input or an impossible request. The message names the cause and, if any, the remedy."""
