"""What a connection tells its session, which must not import the slow SDK to catch it."""

from soloncode.errors import ToolError


class SessionLost(ToolError):
    """The server refused a call because it does not know our session, so the call did not run."""
