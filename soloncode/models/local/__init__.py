"""The embedded model: llama.cpp's server in a child process, reached like any other OpenAI endpoint."""

from soloncode.models.local.coaching import adapt
from soloncode.models.local.server import Server, serve

__all__ = ["Server", "adapt", "serve"]
