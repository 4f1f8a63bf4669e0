"""Plays a reader of the manual: has the data that the pages speak of, and types their commands."""

import argparse
import os
import re
import runpy
import shlex
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_wine
from typer.testing import CliRunner

from halfknown import hide_labels
from halfknown.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "benchmarks/*/*.md")
    for page in ROOT.glob(pattern)
)
WORDS = {True: "cat dog pet vet the and", False: "bank loan rate cash the and"}


def people(n_rows, seed=0):
    """Three columns of numbers, the labels, and the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.random(n_rows) < 0.35
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)) + 2 * truth[:, None], columns=["a", "b", "c"])
    return X, hide_labels(truth, 0.4, random_state=seed), truth


def texts(truth):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(WORDS[bool(kind)].split(), 9)) for kind in truth]


def wines():
    X, kinds = load_wine(return_X_y=True, as_frame=True)
    return X, hide_labels(kinds, 10, per_class=True, random_state=0)


def names_for(page):
    """What the Python blocks of a page take for granted."""
    X, y, truth = people(400)
    if page == "docs/classes.md":
        X, y = wines()
    if page == "docs/pytorch.md":
        import torch

        images = torch.tensor(X.to_numpy()).float()[:, :, None, None].expand(-1, 3, 8, 8)
        return {"images": images, "new_images": images[:5], "y": torch.tensor(y)}
    return {"X": X, "y": y, "X_new": X[:50], "truth": truth}


def write_files():
    X, y, truth = people(400)
    customers = X.assign(customer=[f"c{row}" for row in X.index], bought=y)
    customers.to_csv("customers.csv", index=False)
    customers.to_excel("customers.xlsx", index=False)
    X.assign(churned=truth).to_csv("checked.csv", index=False)
    customers[:30].to_excel("new_customers.xlsx", index=False)
    Path("exported_parts").mkdir()
    for part in range(2):
        customers[part::2].to_parquet(f"exported_parts/part-{part}.parquet", index=False)
    X[y == 1].to_csv("sightings.csv", index=False)
    people(300, seed=1)[0].to_csv("sites.csv", index=False)
    pd.DataFrame({"message": texts(truth), "urgent": y}).to_csv("tickets.csv", index=False)
    species = np.where(X.index < 30, np.where(truth, "cat", "dog"), "")
    X.assign(species=species).to_csv("animals.csv", index=False)

    kinds = np.where(truth, "spam", "ham")
    lines = [f"{kind}\t{text}\n" for kind, text in zip(kinds, texts(truth), strict=True)]
    Path("SMSSpamCollection").write_text("".join(lines), "utf-8")
    elements = {"M": ["Ti", "Hf"] * 200, "A": ["Al", "Si", "P", "S"] * 100, "X": "C", "n": 1}
    X.assign(**elements, PU_label=y).to_json("MAX_dataset.json")

    rng = np.random.default_rng(0)
    for folder, reds in {"defects": [1] * 25, "photos": [0, 0, 1] * 20, "new_photos": [1]}.items():
        Path(folder).mkdir()
        for number, red in enumerate(reds):
            pixels = rng.integers(80, size=(16, 16, 3)) + np.array([160 * red, 0, 0])
            Image.fromarray(pixels.astype(np.uint8)).save(f"{folder}/{number}.png")


class Terminal(ExitStack):
    """Runs each line, but only checks those that install, or that need the benchmarks' data."""

    def __init__(self):
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = str(free.getsockname()[1])

    def type(self, block):
        block = block.replace("\\\n", "").replace("10.0.0.1", "127.0.0.1")
        for line in block.replace("8786", self.port).splitlines():
            if line.startswith("# write yes or no"):
                self.fill_in(Path("results/audit.csv"))
            elif line.startswith("# write yes, no or unsure"):
                self.fill_in(Path("results/review-1.csv"))
            elif words := shlex.split(line, comments=True):
                settings = dict(word.split("=") for word in words if re.match(r"[A-Z_]+=", word))
                program, *arguments = words[len(settings) :]
                with patch.dict(os.environ, settings):
                    getattr(self, program)(*arguments)

    def fill_in(self, path):
        sheet = pd.read_csv(path)
        answers = np.where(people(400)[2][sheet["row"]], "yes", "no")
        sheet.assign(positive=answers).to_csv(path, index=False)

    def halfknown(self, *arguments):
        with patch("webbrowser.open"), patch("socketserver.BaseServer.serve_forever"):
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        sys.stdout.write(result.output)

    def dask(self, role, *arguments):
        one = ["--nworkers", "1", "--no-nanny"] if role == "worker" else []
        private = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", role, *arguments, *one, *private]
        self.callback(self.enter_context(subprocess.Popen(command)).kill)

    def python(self, script, *arguments):
        if script != "-m":
            with patch.object(sys, "argv", [script, *arguments]):
                runpy.run_path(str(ROOT / script), run_name="__main__")
            return
        parse = argparse.ArgumentParser.parse_args
        with (
            patch.object(argparse.ArgumentParser, "parse_args", lambda p: sys.exit(parse(p) and 0)),
            patch.object(sys, "argv", list(arguments)),
            pytest.raises(SystemExit, match=r"^0$"),
        ):
            runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)

    def pip(self, verb, target, *others):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        assert verb == "install"
        assert set(re.findall(r"\w+", target)) <= set(project["optional-dependencies"])

    def make(self, target):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text("utf-8")
