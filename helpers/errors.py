"""The error for mistakes that the reader can fix."""


class InputError(ValueError):
    """A parameter or a file is wrong. The message names the cause and the fix."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this in place of a traceback, which would bury the message.
        return [f"InputError: {self}"]


def require(condition: object, message: str) -> None:
    """Stop with the message unless the condition holds."""
    if not condition:
        raise InputError(message)
