"""Time from a key press to the next row on the review page, and the server's memory.

It needs Chromium and Linux. The synthetic table is that of `benchmarks.large`.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import large

ANSWERS, PAUSE = 100, 0.3  # seconds to read a row, which keeps the learning busy all the time
_PRESS = """key => new Promise(done => {
    const start = performance.now();
    const painted = () => requestAnimationFrame(() => done((performance.now() - start) / 1000));
    new MutationObserver((_, watch) => (watch.disconnect(), painted()))
        .observe(document.getElementById("row"), {childList: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def peak_of(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return f"{int(re.search(r'VmHWM:.*?([0-9]+)', status)[1]) * 1024 / 1e9:.2f} GB at the peak"


def review(folder, n_rows, update):
    out = folder / f"found-{n_rows}"
    if not out.exists():
        large.find(folder, n_rows)
    (out / "review.sqlite").unlink(missing_ok=True)
    truth, start = large.hits_of(slice(None), n_rows), time.perf_counter()
    command = [sys.executable, "-m", "halfknown", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            print(f"{n_rows:,} rows: open after {time.perf_counter() - start:.0f} s")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                (page := browser.new_page()).goto(address)
                waits = []
                for _ in range(ANSWERS):
                    row = int(re.match(r"Row (\d+)", page.inner_text("#row p"))[1])
                    time.sleep(PAUSE)
                    waits.append(page.evaluate(_PRESS, "y" if truth[row] else "n"))
                median, most = np.quantile(waits, [0.5, 0.95])
                print(
                    f"To the next row: {median:.3f} s; 95% within {most:.3f} s. {peak_of(server)}"
                )
                print(page.inner_text("#tally"), page.inner_text("#left"))
                if update:
                    start = time.perf_counter()
                    page.click("#update")
                    page.wait_for_selector("#update:enabled", timeout=0)
                    print(page.inner_text("#updated"), f"{time.perf_counter() - start:.0f} s.")
                    print(peak_of(server))
        finally:
            server.kill()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.review_page", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--update", action="store_true", help="also bring the folder up to date")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    review(given.folder, given.rows, given.update)
