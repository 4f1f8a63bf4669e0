import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from halfknown.cli.app import app
from halfknown.learners.catalogue import BUILT_IN


class Bench:
    """Runs commands in an empty folder, where a few thousand rows are a large table."""

    def __init__(self, patch):
        self.patch = patch

    def sizes(self, piece=30_000, most=(10**6,) * 3):
        self.patch.setattr("halfknown.tables.formats.parts.LARGE", 1_000)
        self.patch.setattr("halfknown.tables.formats.parts.PARTITION_SIZE", piece)
        self.patch.setattr("halfknown.jobs.sorting.BUCKET_SIZE", 700)
        self.patch.setattr("halfknown.core.subsample.MAX_SAMPLED", most)

    def run(self, line, status=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def find(self, line, out="out"):
        self.run(f"find {line} --out {out}")
        assert not list(Path(out).glob(".*"))
        scores = pl.read_csv(f"{out}/scores.csv", infer_schema_length=None)
        return scores, json.loads(Path(out, "summary.json").read_text())

    def refusal(self, line):
        output = self.run(f"{line} --out refused/scores.csv", status=1)
        assert output.startswith("Error: ")
        assert not Path("refused").exists()
        return output

    @staticmethod
    def table(n_rows=2_000, prior=0.2, labeled=0.3, seed=0):
        """Sorted by its label, so that most pieces hold no positive. Also the truth."""
        rng = np.random.default_rng(seed)
        truth = rng.random(n_rows) < prior
        known = truth & (rng.random(n_rows) < labeled)
        order = np.argsort(~known, kind="stable")
        truth, known = truth[order], known[order]
        columns = {
            "id": [f"c{j:06}" for j in rng.permutation(n_rows)],
            "n": np.arange(n_rows),
            "x": (rng.normal(size=n_rows) + 4 * truth).round(5),
            "z": rng.normal(size=n_rows).round(5),
            "town": rng.choice(["Köln", "Bonn, Beuel", 'say "Ulm"\nor Jena'], n_rows),
            "day": np.datetime64("2024-01-01") + rng.integers(365, size=n_rows),
            "y": known.astype(int),
        }
        return pl.DataFrame(columns), truth


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """With one quick learner, few draws and no plots: the table's size has no bearing on them."""
    monkeypatch.chdir(tmp_path)
    splines = [learner for learner in BUILT_IN if learner.name == "splines"]
    monkeypatch.setattr("halfknown.estimators.fitting.BUILT_IN", splines)
    monkeypatch.setattr("halfknown.jobs.report.page.svg", lambda *_: "")
    monkeypatch.setattr("halfknown.judging.confusion._DRAWS", 60)
    made = Bench(monkeypatch)
    made.sizes()
    return made
