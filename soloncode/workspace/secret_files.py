"""Reads the secrets out of a file of settings: dotenv, INI, YAML, JSON, TOML, XML, netrc or a bare key."""

import os
import re
from collections.abc import Iterator

from soloncode.workspace import secret_shapes
from soloncode.workspace.secret_names import is_dotenv, is_secret

_MOST_BYTES = 1 << 20
_SETTING = r"""(?mx)
    (?<![\w-]) (?P<name>[\w-]++) ["']? [ \t]* (?: = | :(?=[ \t"']) ) [ \t]*
    (?: "(?P<double>(?:[^"\\]|\\.){0,8192}+)" | '(?P<single>[^']{0,8192}+)' | (?P<bare>[^\s{\[].*) )
"""
_XML_ELEMENT = r"<(password|passphrase)>([^<]*)<"
_NETRC_WORDS = r"\b(password)\s+(\S+)"
_PGPASS_LINE = r"(?m)^(?:[^:\n#]*:){4}(.+)"


def secrets_in(path: str) -> Iterator[tuple[str, str]]:
    """Each secret as a name and a value. A file that cannot be read has none."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MOST_BYTES)
    file_name = os.path.basename(path)
    if file_name.endswith(".xml"):
        yield from re.findall(_XML_ELEMENT, text)
    elif file_name == ".netrc":
        yield from re.findall(_NETRC_WORDS, text)
    elif file_name == ".pgpass":
        yield from (("password", value) for value in re.findall(_PGPASS_LINE, text))
    elif len(text.split()) == 1 and not re.search(r"=[^=\s]|://", text) and not is_dotenv(file_name):
        yield file_name, text
    else:
        yield from _settings(text, is_dotenv(file_name))
    # Once known, these are masked away from their context too: one line of a key, or a URL's password alone.
    yield from ((found.label, text[found.start : found.end]) for found in secret_shapes.find(text))


def _settings(text: str, may_hold_spaces: bool) -> Iterator[tuple[str, str]]:
    """Outside dotenv files, a value with spaces is likelier a label, as in a translation's `password`."""
    for setting in re.finditer(_SETTING, text):
        name, value = setting["name"], setting["double"] or setting["single"] or ""
        if setting["bare"]:
            value = setting["bare"].partition(" #")[0].strip()
        yield from ((name, password) for password in secret_shapes.url_passwords(value))
        is_reference = value.startswith(("${", "$(", "{{", "<")) or re.fullmatch(r"\$[A-Z_]+", value)
        if is_reference or (" " in value and not may_hold_spaces):
            continue
        if is_secret(name) or _looks_random(value):
            yield name, value
            if setting["bare"] and _looks_random(first_word := value.partition(" ")[0]):
                yield name, first_word


def _looks_random(value: str) -> bool:
    """A salt or a key under a name that does not say so. Hosts, paths and models' names are made of words."""
    if not re.fullmatch(r"[\w+/=-]{20,}", value) or value.startswith("/"):
        return False
    return any(not word.isalpha() and not word.isdigit() for word in re.findall(r"[^\W_]{16,}", value))
