"""One hosted dashboard, started on an empty disk, as its visitors and its owner meet it."""

import json
import re
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from ctxsweep.analysis.results import load_results
from ctxsweep.report.exports.export import export_text
from ctxsweep.runs.measures.measure import QUALITY
from ctxsweep.runs.spec import SimulationSpec
from ctxsweep.sweeps.launch import begin
from ctxsweep.sweeps.store.database import Store
from ctxsweep.sweeps.store.sweeps import OWNER, delete_sweep, list_sweeps, put_sweep, sweep_with_id
from ctxsweep.ui.hosting.gate import UPLOAD_BYTES
from ctxsweep.ui.navigation import PAGES
from tests.chromium import curves, new_page, open_page, settle, slide, visit
from tests.report.exports.samples import MARKUP, OWN_CODE, as_live, log, trace
from tests.servers import free_port, serving
from tests.stored_sweeps import small_plan

SMALL = "seeds=1&lengths=0"
PASSWORD = "a long enough password"
NAME = f"{MARKUP} :smile: :material/home: www.a.invalid me@a.invalid a -> b -- c &amp;"
NOT_HERE = "it is private, or it was deleted"


@pytest.fixture(scope="module")
def host(browser, tmp_path_factory):
    home, folder = tmp_path_factory.mktemp("private-home"), tmp_path_factory.mktemp("host")
    (home / "mine.py").write_text(OWN_CODE)
    (folder / "marks.py").write_text(f"open('loaded', 'w').close()\n{OWN_CODE}")
    store, strategies = Store(home / "results.duckdb"), ("trimming", f"{home}/mine.py:keep")
    plan = small_plan([trace(MARKUP, MARKUP, MARKUP)], strategies=strategies, max_tokens=600)
    shown = begin(store, plan, name=NAME).run(workers=1)
    paid = as_live(store, begin(store, small_plan(lengths=0), name="paid").run(workers=1))
    (folder / "published").mkdir()
    (folder / "published" / "broken.json").write_text("{")
    for sweep in (shown, paid):
        (folder / "published" / f"{sweep.id}.json").write_text(export_text(store, sweep, "json"))
    (folder / ".streamlit").mkdir()
    secrets = f'CTXSWEEP_OWNER_PASSWORD = "{PASSWORD}"\n'
    (folder / ".streamlit" / "secrets.toml").write_text(secrets)
    port = free_port()
    command = [sys.executable, "-m", "ctxsweep", "dashboard", f"--port={port}", "--no-browser"]
    with serving(command, port, folder, {"CTXSWEEP_WORKERS": "1"}) as server:
        yield SimpleNamespace(
            url=server.url,
            folder=folder,
            store=Store(server.db),
            shown=load_results(store, shown),
            paid=load_results(store, paid),
        )


@pytest.fixture(scope="module")
def browsers(browser, host):
    """Kept between tests for their caches. Without the page's policy, which would hide a hole."""
    pages, requests = [new_page(browser, bypass_csp=True) for _ in range(2)], []
    for page in pages:
        page.context.on("request", lambda request: requests.append(request.url))
    yield pages
    for page in pages:
        page.context.close()
    own = (host.url, "data:", "blob:")
    assert [url for url in requests if url.endswith("/beacon.png") or not url.startswith(own)] == []


@pytest.fixture
def visitor(browsers):
    browsers[0].context.clear_cookies()
    return browsers[0]


@pytest.fixture
def other(browsers):
    browsers[1].context.clear_cookies()
    return browsers[1]


def button(place, name):
    return place.get_by_role("button", name=re.compile(f"{name}$")).filter(visible=True)


def told(page, text):
    expect(page.get_by_test_id("stAlert").filter(has_text=text)).to_be_visible()


def upload(page, name, data):
    file = {"name": name, "mimeType": "application/json", "buffer": data}
    page.locator("input[type=file]").set_input_files(file)


def download(page, sweep, form):
    with page.expect_download() as started:
        page.locator(f".st-key-card_{sweep.id}").get_by_role("link", name=form).click()
    return started.value.path().read_text(encoding="utf-8")


def sign_in(page, password):
    page.get_by_role("textbox", name="Password").fill(password)
    button(page, "Sign in").click()


def assert_all_text(page):
    assert page.locator("img[src*=beacon], a[href^=beacon], a[href$='a.invalid']").count() == 0
    assert page.locator(".katex").count() == 0
    assert page.evaluate("window.pwned") is None


def test_an_empty_disk_comes_back_with_the_published_results_paid_ones_too(host, visitor):
    visit(visitor, f"{host.url}/?sweep={host.paid.sweep.id}")
    assert curves(visitor) == {row.series: [row[QUALITY]] for row in host.paid.rows}
    assert "skipped published/broken.json" in (host.folder / "server.log").read_text()


def test_a_link_shows_a_second_browser_the_same_chart(host, visitor, other):
    visit(visitor, f"{host.url}/?{SMALL}&max_tokens=1500")
    slide(visitor, "max_tokens", -1)
    expect(visitor.locator(".legendtext", has_text="1,000 tokens")).to_be_visible()
    settle(visitor)
    visit(other, visitor.url)
    assert "trimming:max_tokens=1000" in curves(other)
    assert curves(other) == curves(visitor)


@pytest.fixture(scope="module")
def private(host):
    """The newest sweep, which pages would open on."""
    plan = small_plan([trace("confidential", "confidential.json")])
    return begin(host.store, plan, name="confidential").run(workers=1)


@pytest.mark.parametrize("name", PAGES)
def test_the_guard_holds_on_a_cold_deep_link(host, private, visitor, name):
    path = "" if name == "sweep" else name
    visit(visitor, f"{host.url}/{path}?sweep={private.id}&traces={private.id}&checkpointer=SQLite")
    expect(visitor.get_by_text("You are a visitor")).to_be_visible()
    assert "confidential" not in visitor.content()
    assert str(host.folder) not in visitor.content()
    if name in ("sweep", "costs", "compare", "inspect"):
        told(visitor, NOT_HERE)


def test_text_stays_text_and_no_folder_or_endpoint_shows(host, visitor):
    visit(visitor, f"{host.url}/?sweep={host.shown.sweep.id}")
    assert_all_text(visitor)
    assert not re.search("private-home|gateway|/srv/", visitor.content())
    for title in ("Costs", "Compare", "Inspect", "Share"):
        open_page(visitor, title)
        assert_all_text(visitor)
        assert not re.search("private-home|gateway|/srv/", visitor.content())
        if title == "Compare":
            visitor.get_by_text("All figures").click()
            own_download = visitor.locator(".stDataFrame button[aria-label*=CSV]").first
            expect(own_download).to_have_css("display", "none")
    card = visitor.locator(f".st-key-card_{host.shown.sweep.id}")
    assert card.locator("strong").first.inner_text().replace("\u2060", "") == NAME
    for results in (host.shown, host.paid):
        whole = download(visitor, results.sweep, "JSON")
        assert len(json.loads(whole)["runs"]) == len(results.runs)
        assert not re.search("private-home|gateway|/srv/", whole)
    assert f",'{NAME}," in download(visitor, host.shown.sweep, "CSV")
    assert download(visitor, host.paid.sweep, "HTML").startswith("<!doctype html>")


def test_the_report_opens_offline_with_charts_that_answer(host, browser, tmp_path):
    report = export_text(host.store, host.shown.sweep, "html")
    (tmp_path / "report.html").write_text(report, "utf-8")
    page, faults = new_page(browser, offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: faults.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text(NAME)
    chart = page.locator(".js-plotly-plot").filter(has=page.locator(".legend")).first
    chart.locator(".legendtoggle").first.click()
    expect(chart.locator(".scatterlayer .trace")).to_have_count(len(host.shown.rows) - 1)
    assert_all_text(page)
    assert faults == [page.url]
    page.context.close()


def test_a_visitor_cannot_use_keys_endpoints_code_or_a_large_grid(host, visitor):
    before = list_sweeps(host.store)
    asked = "pin=marks.py:keep&counter=tiktoken&live_model=gpt-4o&lengths=500"
    visit(visitor, f"{host.url}/?seeds=500&lengths=0&{asked}")
    told(visitor, "code can only be named on the command line")
    assert not (host.folder / "loaded").exists()
    assert visitor.locator("[class*=st-key-live], input[type=password]").count() == 0
    assert "tiktoken" not in visitor.locator(".st-key-counter").inner_html()
    visitor.get_by_text("More", exact=True).click()
    told(visitor, "past a visitor's limit of 100")
    told(visitor, "past a visitor's limit of 400")
    assert list_sweeps(host.store) == before


def test_a_visitors_upload_is_limited_and_theirs_alone(host, visitor, other):
    visitor.goto(f"{host.url}/?traces={host.shown.sweep.id}")
    visitor.get_by_text("Add more logs").click()
    assert visitor.locator(".st-key-path").count() == 0
    upload(visitor, "large.json", b" " * (UPLOAD_BYTES + 1))
    expect(visitor.get_by_test_id("stFileUploader").get_by_role("alert")).to_be_attached()
    upload(visitor, "diary.json", log(MARKUP, MARKUP))
    expect(visitor).not_to_have_url(re.compile(host.shown.sweep.id))
    settle(visitor)
    assert_all_text(visitor)
    link = visitor.url
    visit(other, link)
    told(other, NOT_HERE)
    open_page(other, "Share")
    assert "diary" not in other.content()

    visit(visitor, f"{host.url}/share")
    expect(visitor.get_by_text("diary.json").first).to_be_visible()
    assert button(visitor, "(Rename|Publish|Unpublish|Delete|Upload)").count() == 0
    with_diary = [s for s in list_sweeps(host.store) if "diary.json" in s.trace_names.values()]
    (own,) = (sweep for sweep in with_diary if not sweep.advises_on)
    assert {(sweep.owner, sweep.published) for sweep in with_diary} == {(own.owner, False)}
    assert len(own.trace_names) == 1, "it is not added to someone else's logs"
    assert own.owner != OWNER and own.owner not in download(visitor, own, "JSON")


def test_a_visitors_chat_is_theirs_alone(host, visitor, other):
    visit(visitor, f"{host.url}/memory")
    visitor.get_by_test_id("stChatInputTextArea").fill(f"My name is Quillon. {MARKUP}")
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_test_id("stChatMessage")).to_have_count(2)
    settle(visitor)
    assert_all_text(visitor)
    visit(other, visitor.url)
    assert "Quillon" not in other.content()


def test_a_visitor_gets_no_traceback(host, private, visitor):
    damage = {"spec": SimulationSpec(), "conditions": {"scenario": "damaged"}}
    damaged = replace(private, id="da3a6ed", published=True, **damage)
    with host.store.writing() as connection:
        put_sweep(connection, damaged, [])
    try:
        visit(visitor, f"{host.url}/?sweep={damaged.id}")
        told(visitor, "Something went wrong on the server")
    finally:
        delete_sweep(host.store, damaged.id)
    assert "AttributeError" in (host.folder / "server.log").read_text()


def test_streamlits_side_doors_are_closed(host, visitor):
    for path in ("_stcore/metrics", "_stcore/agent/openapi.json"):
        assert visitor.request.get(f"{host.url}/{path}").status == 404
    answer = visitor.request.get(f"{host.url}/app/static/results.duckdb")
    assert b"DUCK" not in answer.body()
    assert "img-src 'self'" in visitor.request.get(host.url).headers["content-security-policy"]


def test_the_owner_signs_in_and_imports_names_publishes_and_deletes(
    host, private, visitor, other, store
):
    sweep, owner = begin(store, small_plan([trace("minutes")])).run(workers=1), other
    card = owner.locator(f".st-key-card_{sweep.id}")
    visit(owner, f"{host.url}/share")
    sign_in(owner, "a guess")
    told(owner, "not the owner's password")
    sign_in(owner, PASSWORD)
    expect(button(owner, "Sign out")).to_be_visible()
    open_page(owner, "Memory")
    assert owner.get_by_text("You are a visitor").count() == 0
    visit(owner, f"{host.url}/share")

    upload(owner, "sweep.json", export_text(store, sweep, "json").encode())
    told(owner, "imported")
    button(card, "Rename").click()
    owner.get_by_role("dialog").get_by_role("textbox").fill("Minutes")
    button(owner, "Save").click()
    expect(card).to_contain_text("Minutes")
    button(card, "Publish").click()
    told(owner, "Every visitor will be able to read and download the full text of its conversation")
    assert not sweep_with_id(host.store, sweep.id).published
    button(owner, "Publish it").click()
    expect(button(card, "Unpublish")).to_be_visible()
    visit(visitor, f"{host.url}/?sweep={sweep.id}")
    assert "baseline" in curves(visitor)

    second_tab = owner.context.new_page()
    visit(second_tab, f"{host.url}/share")
    link = second_tab.locator(f".st-key-card_{private.id}").get_by_role("link", name="JSON")
    address = link.evaluate("link => link.href")
    assert "confidential" in owner.request.get(address).text()
    assert "only in the browser that it was offered to" in visitor.request.get(address).text()

    button(card, "Delete").click()
    button(owner, "Delete it").click()
    expect(card).to_have_count(0)
    assert sweep_with_id(host.store, sweep.id) is None
    button(owner, "Sign out").click()
    expect(owner.get_by_text("You are a visitor")).to_be_visible()
    with second_tab.expect_popup() as refusal:
        link.click()
    expect(refusal.value.get_by_text("You have signed out")).to_be_visible()
    refusal.value.close()
    second_tab.close()


def test_after_five_wrong_passwords_the_right_one_must_wait(host, visitor):
    visit(visitor, f"{host.url}/share")
    for attempt in range(5):
        sign_in(visitor, f"guess {attempt}")
        settle(visitor)
    sign_in(visitor, PASSWORD)
    told(visitor, "too many wrong passwords")
    expect(visitor.get_by_text("You are a visitor")).to_be_visible()
