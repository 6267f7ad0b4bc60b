"""Gets a web page as Markdown, within the network rule and limits on size and time."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from urllib.parse import urljoin

import httpx
from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from soloncode import __version__
from soloncode.agent.context import Context
from soloncode.agent.tools.tool import Output, bounded
from soloncode.errors import ToolError
from soloncode.text import block

MAX_BYTES = 5 << 20
MAX_SECONDS = 30
_MAX_REDIRECTS = 10
_HEADERS = {
    "User-Agent": f"soloncode/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip",
}
_NOT_CONTENT = ["title", "script", "style", "template", "noscript", "svg", "iframe"]


def fetch_page(context: Context, url: str) -> Output:
    def check(address: httpx.URL) -> None:
        if address.scheme not in ("http", "https") or not address.host:
            raise ToolError(f"{address} was not fetched: give a URL that starts with https:// or http://.")
        context.permissions.check_host(address.host.rstrip("."))
        context.shell.network.check_url(str(address))

    response, text = _within_time(lambda is_late: _download(url.strip(), check, is_late), url)
    output = bounded(text, context.shell)
    page = block("page", output.text, url=str(response.url))
    if not response.is_success:
        page = f"HTTP {response.status_code} {response.reason_phrase}\n{page}"
    return output._replace(text=page, is_error=not response.is_success)


def _within_time(
    work: Callable[[threading.Event], tuple[httpx.Response, str]], url: str
) -> tuple[httpx.Response, str]:
    """Waits on a thread, since a timeout on each read does not bound a server that sends drop by drop."""
    answers: SimpleQueue[tuple[httpx.Response, str] | Exception] = SimpleQueue()
    is_late = threading.Event()

    def answer() -> None:
        try:
            answers.put(work(is_late))
        except Exception as error:
            answers.put(error)

    threading.Thread(target=answer, daemon=True).start()
    try:
        result = answers.get(timeout=MAX_SECONDS)
    except Empty:
        is_late.set()
        raise ToolError(f"{url} did not arrive within {MAX_SECONDS} s.") from None
    if isinstance(result, ToolError):
        raise result
    if isinstance(result, Exception):
        raise ToolError(f"{url} could not be fetched: {result or type(result).__name__}")
    return result


def _download(
    url: str, check: Callable[[httpx.URL], None], is_late: threading.Event
) -> tuple[httpx.Response, str]:
    with httpx.Client(headers=_HEADERS, timeout=MAX_SECONDS) as client:
        request = client.build_request("GET", url)
        for _ in range(_MAX_REDIRECTS + 1):
            check(request.url)
            response = client.send(request, stream=True)
            if response.next_request is None:
                return response, _as_text(response, _body(response, is_late))
            response.close()
            request = response.next_request
    raise ToolError(f"{url} redirects more than {_MAX_REDIRECTS} times.")


def _body(response: httpx.Response, is_late: threading.Event) -> bytes:
    if "," in response.headers.get("content-encoding", ""):  # a few bytes could unpack to gigabytes at once
        raise ToolError(f"{response.url} is compressed twice over, which fetch does not read.")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_BYTES or is_late.is_set():
            raise ToolError(f"{response.url} is over {MAX_BYTES >> 20} MB. Look for a smaller page.")
    return bytes(body)


def _as_text(response: httpx.Response, body: bytes) -> str:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind in ("text/html", "application/xhtml+xml"):
        return _markdown(
            BeautifulSoup(body, "html.parser", from_encoding=response.charset_encoding), response.url
        )
    text = body.decode(response.encoding or "utf-8", errors="replace")
    if "\0" in text or kind == "application/pdf":
        raise ToolError(f"{response.url} is {kind or 'binary'}, and fetch reads only text.")
    return text


def _markdown(page: BeautifulSoup, url: httpx.URL) -> str:
    title = page.title.get_text(strip=True) if page.title else ""
    for tag in page.find_all(_NOT_CONTENT):
        tag.extract()
    for tag in page.find_all("a", href=True):
        tag["href"] = _absolute(str(tag["href"]), url)
    for tag in page.find_all("img", src=True):
        tag["src"] = _absolute(str(tag["src"]), url)
    converter = MarkdownConverter(heading_style="atx", escape_underscores=False, escape_asterisks=False)
    text: str = converter.convert_soup(page)
    return f"{title}\n\n{text}".strip()


def _absolute(link: str, base: httpx.URL) -> str:
    """The link as the model can fetch it, or nothing for one that is broken or holds its own data."""
    try:
        return "" if link.startswith("data:") else urljoin(str(base), link)
    except ValueError:
        return ""
