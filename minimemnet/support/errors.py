"""Define the one exception that stands for a user's mistake."""


class UserError(Exception):
    """The input is bad or the request impossible. The message names the cause and any remedy."""
