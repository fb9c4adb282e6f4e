"""Pages run in this process, without a browser."""

from urllib.parse import urlencode

from tests.release.surfaces import browser


def opened(name, **query):
    """As the owner."""
    with browser() as visit:
        return visit(f"/{name}?{urlencode(query, doseq=True)}")


def table_with(page, heading):
    return next(frame.value for frame in page.dataframe if heading in frame.value)
