"""The review page, in a real browser."""

import json
import re
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from halfknown.checking.history import History
from tests.web.conftest import MARKUP, call, said

expect.set_options(timeout=30_000)


class Tab:
    def __init__(self, browser, address, **options):
        self.page, self.strays = browser.new_context(**options).new_page(), []
        self.page.on("request", lambda r: r.url.startswith(address) or self.strays.append(r.url))
        self.page.on("pageerror", lambda error: self.strays.append(error))
        self.page.goto(address)

    def __getitem__(self, name):
        return expect(self.page.locator(f"#{name}"))

    @property
    def row(self):
        return int(re.match(r"Row (\d+)", self.page.inner_text("#row p"))[1])

    def press(self, key):
        """After a moment to read the row, which is returned."""
        row = self.row
        self.page.wait_for_timeout(280)
        self.page.keyboard.press(key)
        return row

    def answer(self, key):
        row = self.press(key)
        expect(self.page.locator("#row p").first).not_to_contain_text(f"Row {row},")
        return row


@pytest.fixture
def tab(browser):
    def opened(address, **options):
        tabs.append(Tab(browser, address, **options))
        return tabs[-1]

    tabs = []
    yield opened
    for each in tabs:
        each.page.context.close()
        assert each.strays == []


def decisions(review):
    latest = review.log.latest().items()
    return [(row, each.positive, each.note) for row, each in latest]


def test_answers_a_note_and_undo_from_the_keyboard(serve, papers, tab):
    review, address = serve(papers)
    one = tab(address)
    rows = [one.answer("y"), one.answer("N")]
    one.press("t")
    one.page.keyboard.type("unsure, why not?\n")  # whose letters are all keys too
    rows.append(one.answer("u"))
    one["tally"].to_have_text("Checked 3 of 147 rows: 1 positive, and 1 unsure.")
    one.answer("z")
    assert one.row == rows[2]
    one["note"].to_have_value("unsure, why not?")
    one.answer("y")
    notes = "", "", "unsure, why not?"
    assert decisions(review) == list(zip(rows, [True, False, True], notes, strict=True))


def test_a_double_or_held_key_answers_one_row(serve, papers, tab):
    review, address = serve(papers)
    one = tab(address)
    one.press("Shift")
    one.page.evaluate(
        """() => new Promise(done => {
            const press = more => document.body.dispatchEvent(
                new KeyboardEvent("keydown", {key: "y", bubbles: true, ...more}));
            new MutationObserver(() => {
                press();
                setTimeout(() => (press({repeat: true}), setTimeout(done, 300)), 400);
            }).observe(document.getElementById("row"), {childList: true});
            press(), press();
        })"""
    )
    assert len(decisions(review)) == 1


def test_a_reload_keeps_the_row_and_the_note(serve, papers, tab):
    one = tab(serve(papers)[1])
    one.answer("y")
    row = one.row
    one.page.fill("#note", "half done")
    one.page.reload()
    one["note"].to_have_value("half done")
    one["tally"].to_contain_text("Checked 1 of")
    assert one.row == row


def test_a_second_tab_does_not_overwrite_an_answer_unseen(serve, papers, tab):
    review, address = serve(papers)
    one, other = tab(address), tab(address)
    assert other.row == one.answer("y") == (row := other.press("n"))
    other["error"].to_contain_text("was answered yes meanwhile")
    assert decisions(review) == [(row, True, "")]
    other.answer("n")
    assert decisions(review) == [(row, False, "")]


def test_on_a_full_disk_the_row_and_the_note_stay(serve, papers, tab, monkeypatch):
    def cramped(*arguments, **options):  # so that SQLite itself finds no room
        (file := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")
        return file

    review, address = serve(papers)
    one, connect, note = tab(address), sqlite3.connect, "long " * 1900 + "note"
    first = one.answer("n")
    with monkeypatch.context() as patched:
        patched.setattr(sqlite3, "connect", cramped)
        one.page.fill("#note", note)
        one.page.keyboard.press("Escape")
        row = one.press("y")
        one["error"].to_contain_text("disk is full), so nothing was saved")
    one["tally"].to_contain_text("Checked 1 of")
    assert [event.kind for event in History(review.path).after()] == ["settings", "answer"]
    one.answer("y")
    assert decisions(review) == [(first, False, ""), (row, True, note)]


def test_any_answer_can_be_changed_in_the_history(serve, papers, tab):
    review, address = serve(papers)
    one = tab(address)
    rows, present = [one.answer(key) for key in "ynn"], one.row
    one.press("h")
    one["matches"].to_contain_text("3 answers")
    one.page.select_option("#filter", "yes")
    one["matches"].to_contain_text("1 answer,")
    one.page.click("#lines button")
    one["row"].to_contain_text("You answered yes")
    one.press("n")
    one["matches"].to_contain_text("0 answers")
    one.page.select_option("#filter", "")
    one.page.click("#lines button")
    one["undo"].to_be_disabled()
    one.press("t")
    one.page.keyboard.type("sure\n")
    one["lines"].to_contain_text(": sure")
    one.press("h")
    one["checking"].to_be_visible()
    assert one.row == present
    assert decisions(review) == [
        (rows[1], False, ""),
        (rows[2], False, ""),
        (rows[0], False, "sure"),
    ]


def test_unsure_rows_are_settled_one_after_another(serve, papers, tab):
    review, address = serve(papers)
    one = tab(address)
    rows = [one.answer("u") for _ in range(3)]
    one.press("h")
    one.page.select_option("#filter", "unsure")
    one.page.click("#lines button")
    for row in reversed(rows):
        one["row"].to_contain_text(f"Row {row},")
        one["checking"].to_be_visible()
        one.press("n")
    one["matches"].to_contain_text("0 answers")
    assert decisions(review) == [(row, False, "") for row in reversed(rows)]


def test_from_the_stop_to_a_proof_an_export_and_a_report(serve, papers, tab):
    review, address = serve(papers | {"recall": 0.6})
    one = tab(address)
    one.page.on("dialog", lambda dialog: dialog.accept())
    while not one.page.is_visible("#proof"):
        one.answer("n" if one.row % 5 else "y")
    one["stop"].to_contain_text("You may stop: 60% of the positives are probably found")
    one["proof"].to_be_enabled()
    size = int(re.search(r"\d+", one.page.inner_text("#proof"))[0])
    one.page.click("#proof")
    one["advice"].to_contain_text(f"the final sample lacks {size} of its {size} answers")
    one.answer("n" if one.row % 5 else "y")
    row = one.row
    for _ in range(size - 2):  # at the server, as the page makes one wait between two keys
        row = call(address, "answer", said(row, row % 5 == 0))[1]["row"]["row"]
    one.page.reload()
    one.answer("n" if one.row % 5 else "y")
    one["stop"].to_contain_text("with 90% confidence")
    with one.page.expect_download() as saved:
        one.page.click("#exports a:has-text('CSV')")
    export = pd.read_csv(saved.value.path())
    assert (export["picked"] == "proof").sum() == size
    assert ((export["row"] % 5 == 0) == (export["positive"] == "yes")).all()
    one.page.click("#update")
    one["updated"].to_contain_text("were updated")
    assert json.loads((review.path / "summary.json").read_text())["review"]["done"]
    with one.page.expect_popup() as report:
        one.page.click("#report")
    expect(report.value.locator("body")).to_contain_text("with 90% confidence")


def test_text_stays_text_and_fits_a_phone_in_the_dark(serve, papers, tab):
    one = tab(serve(papers)[1], viewport={"width": 320, "height": 700}, color_scheme="dark")
    one.page.fill("#note", MARKUP)
    one.page.keyboard.press("Escape")
    one.answer("y")
    assert one.page.inner_text("#row").count(MARKUP) >= 4
    assert "statin" in one.page.locator("mark").all_inner_texts()
    assert one.page.locator("#yes").bounding_box()["y"] < 700
    one.press("h")
    one["lines"].to_contain_text(f": {MARKUP}")
    assert one.page.locator("img").count() == 0
    assert one.page.evaluate("document.documentElement.scrollWidth") <= 320
    colour = one.page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", colour))) < 60


def test_a_row_shows_its_images_but_no_file_from_elsewhere(serve, tab, tmp_path):
    (tmp_path / "data").mkdir()
    for name in ("data/own.png", "private.png"):
        Image.new("RGB", (31, 20)).save(tmp_path / name)
    paths = {"photo": "own.png", "up": "../private.png", "whole": str(tmp_path / "private.png")}
    table = pd.DataFrame({"id": range(100, 160), "a": np.arange(60) % 7, **paths})
    table.assign(label=table.index < 3).to_csv(path := Path(tmp_path, "data/t.csv"), index=False)
    images = tab(serve({"data": path, "label": "label", "id": "id"})[1]).page.locator("#row img")
    expect(images).to_have_count(1)
    expect(images).to_have_js_property("naturalWidth", 31)


def test_rows_that_begin_alike_are_told_apart_and_a_prior_is_no_finding(serve, papers, tab):
    table, start = pd.read_csv(papers["data"]), "Proceedings of the annual meeting. " * 9
    table.assign(id=start + table["id"], title=start + table["title"]).to_csv(
        papers["data"], index=False
    )
    one = tab(serve(papers | {"prior": 0.2})[1], viewport={"width": 320, "height": 700})
    one["caption"].to_contain_text("not a finding", use_inner_text=True)
    rows = [one.answer("n") for _ in range(3)]
    one["last"].to_contain_text(f"Saved: no for row {rows[-1]}, {start}")
    one["caption"].not_to_contain_text("not a finding", use_inner_text=True)
    one.press("h")
    one["matches"].to_contain_text("3 answers")
    previews = one.page.locator("#lines bdi:not(.quiet)").all_inner_texts()
    assert len(set(previews)) == 3
    assert all("…" in preview and len(preview) < 300 for preview in previews)
    assert one.page.evaluate("document.documentElement.scrollWidth") <= 320
