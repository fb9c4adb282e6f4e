"""Pages run in this process, without a browser."""

from urllib.parse import urlencode

from ctxsweep.ui import downloads
from ctxsweep.ui.hosting.sessions import Browser
from tests.release.surfaces import browser


def opened(name, **query):
    """As the owner."""
    with browser() as visit:
        return visit(f"/{name}?{urlencode(query, doseq=True)}")


def act_as(role, monkeypatch):
    """From now on, pages in this process take everyone for a "visitor" or for the "owner"."""
    monkeypatch.setattr(Browser, "is_owner", {"visitor": False, "owner": True}[role])


def table_with(page, heading):
    return next(frame.value for frame in page.dataframe if heading in frame.value)


def link(page, label):
    """The URL of the first link whose label has that text: the top bar's come first."""
    found = next(link.proto for link in page.get("page_link") if label in link.proto.label)
    return f"/{found.page}?{found.query_string}"


def downloaded(page, label):
    """The text of the first download with that label."""
    url = next(link.proto.url for link in page.get("link_button") if link.proto.label == label)
    return downloads._offers[url.rpartition("/")[2]].text()


def text_of(page):
    kinds = ("markdown", "caption", "info", "success", "warning")
    return "\n".join(node.value for kind in kinds for node in page.get(kind)).replace("\\", "")
