import json
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from itertools import product
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

from halfknown.jobs.reviewing.folder import open_review
from halfknown.web.server import serving

MARKUP = "=1+1</script><img src=x onerror=alert(1)>&amp;{{7*7}}"


def call(address, path, sent=None, **headers):
    """The status and the content. A header of None is left out."""
    url = urlsplit(address + path)
    headers = {"Origin": f"http://{url.netloc}", "Content-Type": "application/json"} | headers
    with closing(HTTPConnection(url.netloc)) as connection:
        method, body = ("GET", None) if sent is None else ("POST", json.dumps(sent))
        connection.request(method, url.path, body, {k: v for k, v in headers.items() if v})
        content = (response := connection.getresponse()).read()
    return response.status, json.loads(content) if content.startswith(b"{") else content


def said(row, positive=True, note="", seen=None):
    return {"row": row, "positive": positive, "note": note, "seen": seen}


@pytest.fixture
def papers(tmp_path):
    """Every fifth is on statins, and the first three of those are known."""
    rng, truth = np.random.default_rng(0), np.arange(150) % 5 == 0
    common = ["".join(letters) for letters in product("bdgk", "aeiou", "lmn")]

    def texts(length):
        return [
            f"{' '.join(rng.choice(common, length))} {'statin ' * int(t)}{MARKUP}" for t in truth
        ]

    table = {"id": [f"{MARKUP}{row}" for row in range(150)], "title": texts(4)}
    table |= {"abstract": texts(40), MARKUP: rng.normal(3 * truth).round(2)}
    table["label"] = (truth & (np.arange(150) < 15)).astype(int)
    pd.DataFrame(table).to_csv(tmp_path / "papers.csv", index=False)
    return {"data": tmp_path / "papers.csv", "label": "label", "id": "id"}


@pytest.fixture
def serve(tmp_path):
    """Starts the real server in a thread. Returns the review, and the page's address."""

    def start(given):
        review = stack.enter_context(open_review(tmp_path / "out", given))
        server, address = stack.enter_context(serving(review, 0, []))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        stack.callback(server.shutdown)
        return review, address

    with ExitStack() as stack:
        yield start
