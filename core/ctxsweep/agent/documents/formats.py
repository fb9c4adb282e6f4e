"""The paragraphs of a text, Markdown, HTML or PDF file."""

import io
import logging
import re
import unicodedata
import warnings
from collections.abc import Callable
from pathlib import Path

from ctxsweep.agent.documents.passages import tidy
from ctxsweep.logs.files import decode_prose
from ctxsweep.runtime.errors import InputError

MAX_PDF_PAGES = 2000

_OPENS_BLOCK = re.compile(r"[-*+•] |\d+[.)] |[#|>]|```|[-=]{3}")
_STANDS_ALONE = re.compile(r"[#|]|```|[-=]{3}")
_WRAPPED_FROM = 50
"""A line this long probably ends where it does for want of room."""
_NOT_SHOWN = {"script", "style", "template", "noscript", "svg", "nav"}
_BLOCKS = {
    *("p", "div", "br", "hr", "li", "dt", "dd", "tr", "caption", "pre", "blockquote", "title"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "section", "article", "header", "footer", "main"),
    *("aside", "address", "figcaption", "summary", "option", "table", "ul", "ol"),
}


def _plain(data: bytes, path: Path, notices: list[str]) -> list[str]:
    return _unwrapped(decode_prose(data, path, notices))


def _html(data: bytes, path: Path, notices: list[str]) -> list[str]:
    from bs4 import BeautifulSoup, ParserRejectedMarkup
    from bs4.dammit import EncodingDetector
    from bs4.element import NavigableString, PageElement, Tag

    declared = EncodingDetector.find_declared_encoding(data, is_html=True)
    # Browsers read a page that says Latin-1 as Windows-1252, and pages rely on it.
    declared = "windows-1252" if declared in ("iso-8859-1", "latin1") else declared
    try:
        with warnings.catch_warnings(action="ignore"):
            page = BeautifulSoup(decode_prose(data, path, notices, declared), "html.parser")
    except ParserRejectedMarkup:
        raise InputError(f"{path}: this HTML is too broken to be read") from None
    parts: list[str] = []
    # Not recursive, since unclosed tags nest without end.
    waiting: list[PageElement | str] = [page]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Tag):
            if node.name not in _NOT_SHOWN and not node.has_attr("hidden"):
                gap = " " if node.name in ("td", "th") else ""
                edge = "\n" if node.name in _BLOCKS else gap
                waiting += [edge, *reversed(node.contents), edge]
        elif type(node) is NavigableString:
            parts.append(node.replace("\n", " "))
        elif type(node) is str:
            parts.append(node)
    return [line for line in map(tidy, "".join(parts).split("\n")) if line]


def _pdf(data: bytes, path: Path, notices: list[str]) -> list[str]:
    from pypdf import PdfReader

    # It logs each flaw that it works around, without naming the file.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages: list[str] = []
    place = ""
    try:
        pdf = PdfReader(io.BytesIO(data))
        if pdf.is_encrypted and not pdf.decrypt(""):
            raise InputError(f"{path}: this PDF needs a password. Save a copy without one")
        if len(pdf.pages) > MAX_PDF_PAGES:
            raise InputError(f"{path}: it has more than the limit of {MAX_PDF_PAGES:,} pages")
        for number, page in enumerate(pdf.pages, 1):
            place = f", page {number}"
            pages.append(page.extract_text().strip())
    except InputError:
        raise
    except Exception as error:  # A damaged file raises errors of any kind.
        raise InputError(f"{path}{place}: this PDF cannot be read: {error}") from None
    if any(pages) and (blank := pages.count("")):
        notices.append(f"{path}: no text on {blank} of its {len(pages)} pages")
    text = re.sub(r"(?<=[^\W\d_])-\n(?=[a-zà-ÿ])", "", "\n".join(pages))
    return _unwrapped(
        re.sub("[ﬀ-ﬆ]", lambda joined: unicodedata.normalize("NFKC", joined[0]), text)
    )


def _unwrapped(text: str) -> list[str]:
    """The text's paragraphs, joining lines that were only broken to fit a page."""
    paragraphs: list[list[str]] = []
    before = ""
    for line in map(tidy, text.splitlines()):
        runs_on = before and (len(before) >= _WRAPPED_FROM or line[:1].islower())
        if line and runs_on and not (_OPENS_BLOCK.match(line) or _STANDS_ALONE.match(before)):
            paragraphs[-1].append(line)
        elif line:
            paragraphs.append([line])
        before = line
    return [" ".join(lines) for lines in paragraphs]


EXTRACTORS: dict[str, Callable[[bytes, Path, list[str]], list[str]]] = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".mdx", ".rst"), _plain),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".pdf": _pdf,
}
