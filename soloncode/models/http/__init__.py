"""HTTP/1.1 to a model's server, on a socket and llhttp's parser.

Importing `http.client`, with the `email` and `ssl` packages that it brings, takes a fifth of a short run.
"""


def is_one_word(text: str) -> bool:
    """Whether it can go into a request's head as it is."""
    return text.isascii() and text.isprintable() and " " not in text


def is_header(name: str, value: object) -> bool:
    is_name = bool(name) and is_one_word(name) and ":" not in name
    return is_name and isinstance(value, str) and value.isprintable()
