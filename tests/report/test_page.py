"""The report, in a real browser."""

import json

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from halfknown.cli.app import app

MARKUP = "</script><img src=x onerror=alert(1)>$a^{$&amp;{{7*7}}"


def report(folder, command, labels, *flags):
    rng, truth = np.random.default_rng(0), np.arange(600) % 3
    table = {
        "id": [f"{MARKUP}{row}" for row in range(600)],
        MARKUP: np.array([MARKUP, "b", "c"])[truth],
        "long" * 30: rng.normal(truth),
        f"{MARKUP} too": 1,
        "label": np.where(np.arange(600) < 120, np.array(labels)[truth], ""),
    }
    pd.DataFrame(table).to_csv(folder / "data.csv", index=False)
    line = [command, str(folder / "data.csv"), "--label", "label", "--id", "id", *flags]
    result = CliRunner().invoke(app, [*line, "--out", str(folder)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads((folder / "summary.json").read_text())


def opened(browser, folder):
    """Offline, and after checking what holds for every page."""
    page, events = browser.new_context(offline=True).new_page(), []
    page.on(
        "request", lambda request: request.url.startswith("data:") or events.append(request.url)
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.goto((folder / "report.html").as_uri())
    for width in (1280, 320):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(plot.bounding_box()["width"] > 280 for plot in page.locator("svg").all())
    assert events == [(folder / "report.html").as_uri()]
    assert page.locator("img").count() == 0
    for section in ("warnings", "top", "important", "columns"):
        assert MARKUP in page.inner_text(f"#{section}")
    return page


def test_the_page_of_find(browser, tmp_path):
    summary = report(tmp_path, "find", ["1", "", ""])
    page, (low, high) = opened(browser, tmp_path), summary["hidden_positives_interval"]
    assert page.inner_text("h1") == (
        f"About {summary['hidden_positives']} of the 560 unlabeled rows are positive, "
        f"probably {low} to {high}."
    )
    assert page.locator("section").first.get_attribute("id") == "warnings"
    assert page.locator("svg").count() == 3
    curve = summary["reading_down"]
    page.locator("#slider").fill(str(curve["rows"].index(300)))
    finds = round(curve["estimate"][curve["rows"].index(300)])
    assert [page.inner_text(f"#{name}") for name in ("rows", "finds", "alarms", "flag")] == [
        *map(str, (300, finds, 300 - finds)),
        "--top 300",
    ]


def test_the_page_of_classify_with_a_network(browser, tmp_path):
    flags = "--method", "supervised", "--priors", "<b>a</b>=0.34,b=0.33,c=0.33"
    report(tmp_path, "classify", ["<b>a</b>", "b", "c"], *flags)
    page = opened(browser, tmp_path)
    assert "<b>a</b>" in page.inner_text("#classes")
    assert page.locator("#training svg").count() == 2
    page.locator("#slider").fill("0")
    assert (page.inner_text("#rows"), page.inner_text("#rest")) == ("480", "0")
