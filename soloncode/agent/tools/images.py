"""Prepares an image for a model. One that the provider would refuse ends the run, so it is checked first."""

import re
from binascii import b2a_base64

from soloncode.errors import ToolError
from soloncode.events import Json
from soloncode.models.model import Model

# Anthropic's limits, which are the tightest: 5 MB once in base64, and 8,000 pixels a side.
MAX_BYTES = 3_750_000
_MAX_PIXELS = 8000
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def media_type(data: bytes) -> str | None:
    """None for all but the kinds of image that providers take."""
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, data)), None)


def for_model(data: bytes, name: str, model: Model | None) -> Json:
    if not (model and model.sees_images):
        raise ToolError(f"{name} is an image, and this model cannot see images. Carry on without it.")
    if len(data) > MAX_BYTES or _longest_png_side(data) > _MAX_PIXELS:
        raise ToolError(
            f"{name} is an image over {MAX_BYTES / 1e6} MB or {_MAX_PIXELS} pixels a side. "
            "Make a smaller copy, and read that."
        )
    return {"media_type": media_type(data), "data": b2a_base64(data, newline=False).decode()}


def _longest_png_side(data: bytes) -> int:
    """A screenshot of a whole page can be too tall, and yet small in bytes."""
    if data[12:16] != b"IHDR":
        return 0
    return max(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
