"""Reads the secrets out of a file of settings: dotenv, INI, YAML, JSON, TOML, XML, netrc or a bare key."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from soloncode.workspace import secret_shapes
from soloncode.workspace.secret_names import is_credential_file, is_dotenv, is_secret, is_secret_setting
from soloncode.workspace.secret_shapes import STOCK, Found, looks_random
from soloncode.workspace.secret_values import SHORTEST_BESIDE_ITS_NAME

_MOST_BYTES = 1 << 20
# A hunk's header quotes an earlier line of the file.
_LINE_OF_A_HUNK = r"(?m)^(?!\+\+\+ |--- )(?:[-+ ]|@@ [-+\d, ]+@@ )(.{0,16000})"
_PART_OF_A_DIFF = r"(?m)^diff --git (?P<header>.*)(?P<body>(?:\n(?!diff --git ).*)*+)"
_SETTING = r"""(?mx)
    (?<![\w-]) (?P<name>[\w-]++) ["']? [ \t]* (?: = | :(?=[ \t"']) ) [ \t]*
    (?: [|>][-+]?\n[ \t]+ )?  # YAML's block of text
    (?: "(?P<double>(?:[^"\\]|\\.){0,8192}+)" | '(?P<single>[^']{0,8192}+)' | `(?P<backticks>[^`\n]++)`
      | (?P<bare>[^\s{\[](?:(?![ ]\#).)*+) )
"""
# In the connection strings of ODBC, Azure, libpq and Go's MySQL driver.
_INSIDE_A_VALUE = (
    r"(?i)[; ](?:password|pwd|accountkey|sharedaccesskey)=([^;\s]+)",
    r"^[\w-]+:(\S+)@(?:tcp|unix)\(",
)
_XML_ELEMENT = r"<(password|passphrase)>([^<]*)<"
_NETRC_WORDS = r"\b(password)\s+(\S+)"
_LAST_FIELD = {".pgpass": r"(?m)^(?:[^:\n#]*:){4}(.+)", ".htpasswd": r"(?m)^[^:\n#]*:(.+)"}
_SWITCHES = ("true", "false", "none", "null", "basic", "bearer", "oauth", "oauth2", "strict")


class Setting(NamedTuple):
    name: str
    value: str
    lead: str = ""  # what the file has before the value, such as `DB_PASSWORD=`


def secrets_in(path: str) -> Iterator[Setting]:
    """A file that cannot be read has none."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    yield from _secrets_in_text(_text_of(path), os.path.basename(path))


def secrets_in_diff(text: str) -> Iterator[Found]:
    """Those in its parts on credential files, whose earlier values no file may hold any more."""
    for part in re.finditer(_PART_OF_A_DIFF, text):
        file_name = os.path.basename(part["header"].rstrip('"\r'))
        if is_credential_file(file_name):
            for line in re.compile(_LINE_OF_A_HUNK).finditer(text, *part.span("body")):
                yield from _in_line(line[1], line.start(1), file_name)


def _in_line(line: str, offset: int, file_name: str) -> Iterator[Found]:
    if looks_random(line.strip()):  # a bare key
        yield Found(offset, offset + len(line.rstrip()), "secret")
    for name, value, lead in _settings(line, file_name):
        start = line.find(lead + value)
        if start >= 0 and len(value) >= SHORTEST_BESIDE_ITS_NAME and value.lower() not in STOCK:
            start += offset + len(lead)
            yield Found(start, start + len(value), name)


def _secrets_in_text(text: str, file_name: str) -> Iterator[Setting]:
    if file_name.endswith(".xml"):
        yield from (Setting(*found) for found in re.findall(_XML_ELEMENT, text))
    elif file_name == ".netrc":
        yield from (Setting(name, value, f"{name} ") for name, value in re.findall(_NETRC_WORDS, text))
    elif file_name in _LAST_FIELD:
        yield from (Setting("password", value) for value in re.findall(_LAST_FIELD[file_name], text))
    elif len(text.split()) == 1 and not re.search(r'=[^=\s]|://|":', text) and not is_dotenv(file_name):
        yield Setting(file_name, text)
    else:
        yield from _settings(text, file_name)
    # Once known, these are masked away from their context too: one line of a key, or a URL's password alone.
    yield from (Setting(found.label, text[found.start : found.end]) for found in secret_shapes.find(text))


def _text_of(path: str) -> str:
    with open(path, "rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # as PowerShell's `>` writes
    with open(path, encoding="utf-16" if is_utf16 else "utf-8-sig", errors="replace") as file:
        return file.read(_MOST_BYTES)


def _settings(text: str, file_name: str) -> Iterator[Setting]:
    for match in re.finditer(_SETTING, text):
        quoting = match.lastgroup or "bare"
        name, value, lead = match["name"], match[quoting].strip(), text[match.start() : match.start(quoting)]
        yield from (Setting(name, password) for password in _passwords_inside(value))
        is_reference = value.startswith(("${", "$(", "{{", "<", "[masked:")) or re.fullmatch(
            r"\$[A-Z_]+", value
        )
        if is_reference or value.lower() in _SWITCHES or not _is_secret(name, value, file_name):
            continue
        yield Setting(name, value, lead)
        if quoting == "bare" and looks_random(first_word := value.partition(" ")[0]):
            yield Setting(name, first_word)


def _passwords_inside(value: str) -> list[str]:
    found = [password for pattern in _INSIDE_A_VALUE for password in re.findall(pattern, value)]
    return [password for password in found if password[0] not in "${"] + secret_shapes.url_passwords(value)


def _is_secret(name: str, value: str, file_name: str) -> bool:
    if ".tfstate" in file_name:  # it is full of random ids, and of tags with a `key`
        return name.endswith(("password", "secret", "token", "secret_key", "access_key", "secret_string"))
    if _is_a_label(value, file_name):
        return False
    if is_secret_setting(name) or looks_random(value) or _looks_like_a_password(value):
        return True
    if is_secret(name) and any(map(looks_random, re.split("[/?&=]", value))):  # a URL with a key in it
        return True
    # In a file such as secrets.yaml, a name says only what the secret is for.
    is_a_word_with_digits = re.fullmatch(r"(?=.*[a-zA-Z])(?=.*\d{3})[\w+=-]+", value)
    return "secret" in file_name.lower() and bool(is_a_word_with_digits) and name.lower() != "name"


def _is_a_label(value: str, file_name: str) -> bool:
    """Such as a translation's text for `password`."""
    if is_dotenv(file_name) or any(map(str.isdigit, value)):
        return False
    return " " in value or (file_name.endswith(".json") and value.isalpha() and value.istitle())


def _looks_like_a_password(value: str) -> bool:
    """It mixes digits with both cases or with symbols, as no host, version or model's name does."""
    if not re.fullmatch(r"(?=.*\d)(?=.*[a-z])[^\s/.:,{]{10,200}", value):
        return False
    has_a_mixed_word = any(word.lower() != word != word.upper() for word in re.findall(r"[^\W_]{10,}", value))
    return has_a_mixed_word or bool(re.search(r"[!#%&*^]", value))
