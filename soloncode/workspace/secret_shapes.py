"""Finds the secrets that are known by their shape: services' tokens, passwords in URLs and private keys.

A pattern is compiled only once a text holds one of its hints, so a plain run compiles next to none.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

LONGEST = 16_000  # no secret, with the context that gives it away, has more characters


class Found(NamedTuple):
    start: int
    end: int
    label: str


class _Token(NamedTuple):
    label: str
    prefixes: tuple[str, ...]
    rest: str  # a pattern


_TOKENS = (
    _Token("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{30,255}"),
    _Token("gitlab-token", ("glpat-", "gldt-", "glrt-"), r"[\w.-]{19,255}\w"),
    _Token("api-key", ("sk-",), r"(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{20,255}"),
    _Token("api-key", ("gsk_", "xai-", "pplx-"), r"[A-Za-z0-9]{40,255}"),
    _Token("aws-access-key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    _Token("google-key", ("AIza",), r"[\w-]{35}(?![\w-])"),
    _Token("google-key", ("GOCSPX-", "ya29."), r"[\w-]{24,2048}"),
    _Token("slack-token", ("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"), r"\d[A-Za-z0-9-]{10,255}"),
    _Token("slack-webhook", ("hooks.slack.com/services/",), r"[\w/]{30,255}"),
    _Token("stripe-key", ("sk_live_", "sk_test_", "rk_live_", "whsec_"), r"[A-Za-z0-9]{16,255}"),
    _Token("npm-token", ("npm_",), r"[A-Za-z0-9]{36,255}"),
    _Token("pypi-token", ("pypi-AgE",), r"[\w-]{40,2048}"),
    _Token("huggingface-token", ("hf_",), r"[A-Za-z0-9]{30,255}"),
    _Token("sendgrid-key", ("SG.",), r"[\w-]{22}\.[\w-]{43}"),
    _Token("docker-token", ("dckr_pat_",), r"[\w-]{20,255}"),
    _Token("vault-token", ("hvs.",), r"[\w-]{24,255}"),
    _Token("age-key", ("AGE-SECRET-KEY-",), r"[A-Z0-9]{59}"),
    _Token("jwt", ("eyJ",), r"[\w-]{8,1024}+\.eyJ[\w-]{8,8192}+\.[\w-]{16,2048}"),
)
_TOKEN_BY_PREFIX = {prefix: token for token in _TOKENS for prefix in token.prefixes}
_URL_USER = r""":(?://|\\/\\/)[^/\s:"'<>\[]{0,256}+:(?!\d+[?#,;/\\])"""  # JSON may escape a slash
_URL_PASSWORD = _URL_USER + r"""([^/\s"'<>]{1,256}|[\w+][\w+/=]{7,255}(?<!/))@"""  # or it is base64
_URL_TOKEN = r"://((?=[\w-]{0,255}\d)[\w-]{20,256}+)@"
_URL_PARAMETER = r"""[?&;](?:password|access_token|private_token)=([^\s&;#"'<>\\]{1,256})"""
# A dotenv file's line, where we have not read that file: in a diff, in git's history or in another project.
_ASSIGNED = ("KEY=", "SECRET=", "TOKEN=", "PASSWORD=")
_ASSIGNED_VALUE = r"""["']?([\w+/=-]{20,512}+)(?![.(])"""
# What actions/checkout leaves in .git/config, and what `curl -v` prints.
_HEADER = r"(?i)authorization: (?:basic|bearer|token) ((?=[\w+/.-]{0,255}\d)[\w+/.=-]{20,2048})"
# In a diff, the + that opens a line is no part of the key. In JSON, nor is the n of \n.
_KEY_LINE = r"(?m)(?:\\n|^\+)?+([A-Za-z0-9+/=]{40,})"
_LAST_KEY_LINE = r"(?:\\n|\r?\n)[^\n]{0,200}?(?<!\\)([A-Za-z0-9][A-Za-z0-9+/=]{1,39}+)(?:\\n|\r?\n)"
_KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
_KEY_ENDS = r"-----END [A-Z ]{0,20}PRIVATE KEY"
_MOST_BETWEEN_LINES = 240  # such as the file's name and the line's number, from grep

# What test databases and switches are set to. These words are all over ordinary code.
STOCK = {"password", "postgres", "changeme", "localhost", "required", "disabled", "development", "database"}
LABELS = {"url-password", "authorization", "private-key", "secret", *(token.label for token in _TOKENS)}


def find(text: str) -> Iterator[Found]:
    """In no order, and they may overlap."""
    for prefix in [prefix for prefix in _TOKEN_BY_PREFIX if prefix in text]:
        yield from _tokens(text, prefix)
    if "://" in text or ":\\/\\/" in text:
        yield from _in_urls(text)
    for ending in [ending for ending in _ASSIGNED if ending in text]:
        matches = re.finditer(ending + _ASSIGNED_VALUE, text)
        yield from (Found(*match.span(1), "secret") for match in matches if looks_random(match[1]))
    if "uthorization: " in text or "UTHORIZATION: " in text:
        yield from (Found(*match.span(1), "authorization") for match in re.finditer(_HEADER, text))
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)


def url_passwords(text: str) -> list[str]:
    return [text[found.start : found.end] for found in _in_urls(text)] if "://" in text else []


def looks_random(value: str) -> bool:
    """As a key or a salt does. Hosts, paths and models' names are made of words."""
    if not re.fullmatch(r"[\w+/=-]{20,}", value) or value.startswith("/"):
        return False
    return any(not word.isalpha() and not word.isdigit() for word in re.findall(r"[^\W_]{16,}", value))


def _tokens(text: str, prefix: str) -> Iterator[Found]:
    token = _TOKEN_BY_PREFIX[prefix]
    for match in re.finditer(re.escape(prefix) + token.rest, text, re.ASCII):
        before = text[max(0, match.start() - 2) : match.start()]
        # A - opens a removed line of a diff, and \n is a line break in JSON.
        is_inside_a_word = before.removesuffix("-")[-1:].isalnum() and before != "\\n"
        if not is_inside_a_word:
            yield Found(*match.span(), token.label)


def _in_urls(text: str) -> Iterator[Found]:
    patterns = [_URL_PASSWORD, _URL_TOKEN] if "@" in text else []
    if "password=" in text or "_token=" in text:
        patterns.append(_URL_PARAMETER)
    for pattern in patterns:
        for match in re.finditer(pattern, text):
            repeats_the_user = match[0].endswith(f"/{match[1]}:{match[1]}@")  # a fixture's `test:test`
            if not (repeats_the_user or _is_placeholder(match[1])):
                yield Found(*match.span(1), "url-password")


def _is_placeholder(password: str) -> bool:
    """Code that builds a URL has to stay readable, and so does a mark."""
    is_a_variable = password.startswith(("${", "$(", "{", "#{", "%s", "%(", "[", "***", "..."))
    is_a_variable |= password[0] == "$" and password[1:].replace("_", "").isalpha()
    return is_a_variable or password.lower() in STOCK or password.lower() == "pass"


def _private_keys(text: str) -> Iterator[Found]:
    """Each line of a key by itself, so that a diff keeps its shape. One of the key's two frames is enough."""
    for lines in _runs_of_lines(text):
        start, end = lines[0].start, lines[-1].end
        before, after = text[max(0, start - _MOST_BETWEEN_LINES) : start], text[end : end + 500]
        opening = before[before.rfind("-----BEGIN") :]
        closing = after.partition("-----BEGIN")[0]
        if (re.match(_KEY_BEGINS, opening) and "-----END" not in opening) or re.search(_KEY_ENDS, closing):
            yield from lines
            last = re.match(_LAST_KEY_LINE, after)
            if last and "-----END" in after[last.end() :] and "-----" not in last[0]:
                yield Found(end + last.start(1), end + last.end(1), "private-key")


def _runs_of_lines(text: str) -> Iterator[list[Found]]:
    lines: list[Found] = []
    for match in re.finditer(_KEY_LINE, text):
        between = text[lines[-1].end : match.start()] if lines else ""
        if len(between) > _MOST_BETWEEN_LINES or "-----" in between:
            yield lines
            lines = []
        lines.append(Found(*match.span(1), "private-key"))
    if lines:
        yield lines
