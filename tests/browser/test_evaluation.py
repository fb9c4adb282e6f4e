"""From the grid of tasks to the turn where two runs part."""

from playwright.sync_api import expect

from tests.chromium import click_mark, settle, visit
from tests.runs.evaluation.agents import evaluated, tasks


def test_a_lost_task_opens_both_runs_where_they_part(page, server):
    named = [tasks[0] | {"name": "<b>first</b>"}, tasks[1]]
    visit(page, f"{server.url}/sweep?sweep={evaluated(own_tasks=named, db=server.db).id}")
    grid = page.locator(".st-key-tasks .js-plotly-plot")
    expect(grid).to_contain_text("<b>first</b>")
    click_mark(page, grid, "worse")
    comparison = page.locator(".st-key-beside_baseline")
    expect(comparison).to_contain_text("It first differs from the baseline on turn 5")
    expect(comparison).to_contain_text("4 tool dropped needed")
    settle(page)
    page.go_back()
    expect(grid).to_be_visible()
