"""Markdown files as Unix commands, carried out by an AI agent.

    result = soloncode.run("/ci:test", "Foo")

The command line starts here too, so the API is imported only when it is first used.
"""

__version__ = "0.2.0"
__all__ = ["Result", "__version__", "run", "stream"]

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest
if TYPE_CHECKING:
    from soloncode.api import run, stream
    from soloncode.result import Result
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'soloncode' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("soloncode.api"), name)
