"""What a release wrote still gives the same results: larger models, and a folder with an audit."""

import json
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from halfknown import load
from halfknown.cli.app import app

FOLDERS = sorted((Path(__file__).parent / "formats").glob("*/large"))

# Files do not hold these, yet predictions depend on them. To change one, store it in a new format,
# and let the migration give older files the value below. Each comes with another value, which
# must move the samples' scores.
PINNED = {
    "features.columns._NGRAM_LENGTHS": ((2, 3, 4), (2, 3)),
    "features.columns._NGRAM_REACH": (250, 200),
    "features.design._FARTHEST": (4.0, 3.0),
    "features.design._ROW_LENGTH": (4.0, 3.0),
    "learners.feature_sets._LSA_LENGTH": (4.0, 3.0),
    "learners.bases._NEIGHBOURS": (13, 12),
    "learners.spreading._FLOOR": (0.05, 0.06),
    "learners.neighbours._RADIUS": (2000, 1000),
    "learners.neighbours._PROBES": (8, 1),
    "learners.spreading._NEIGHBOURS": (10, 9),
    "learners.spreading._FALLOFF": (4.0, 3.0),
    "learners.stacking._FLOOR": (0.03, 0.04),
    "learners.mixture._TEMPER": (0.5, 0.6),
}


def largest_change(folder):
    rows = pl.read_csv(folder / "rows.csv", try_parse_dates=True)
    return max(
        np.abs(load(folder / f"{name}.halfknown").predict_proba(rows) - then).max()
        for name, then in json.loads((folder / "scores.json").read_text()).items()
    )


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.parent.name)
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))
    return Path()


def rounded(text):
    """The last bit of a sum differs between processors."""
    return round(float(text), 12)


def run(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def test_the_models_give_their_recorded_scores(folder):
    assert largest_change(folder) < 1e-6


@pytest.mark.parametrize("name", PINNED)
def test_a_constant_of_prediction_is_pinned_and_the_samples_depend_on_it(name, monkeypatch):
    value, other = PINNED[name]
    assert pkgutil.resolve_name(f"halfknown.{name}") == value
    monkeypatch.setattr(f"halfknown.{name}", other)
    assert largest_change(FOLDERS[0]) > 1e-6


def test_the_number_of_folds_is_taken_from_the_file(monkeypatch):
    monkeypatch.setattr("halfknown.learners.cross_fitting.N_FOLDS", 4)
    assert largest_change(FOLDERS[0]) < 1e-6


def test_a_model_that_find_wrote_reads_a_file_as_it_did(folder):
    run("score results/model.halfknown new.csv --out now.csv")
    assert_frame_equal(pl.read_csv("now.csv"), pl.read_csv("scored.csv"), abs_tol=1e-6)


@pytest.mark.parametrize("out", ["results", "results-of-parts"])
def test_a_drawn_audit_is_read_as_it_was(folder, out):
    run(f"audit {out} --checked {out}/answered.csv")
    now, then = (
        json.loads(Path(out, f"{n}.json").read_text(), parse_float=rounded)
        for n in ("audit", "findings")
    )
    assert {key: now[key] for key in then} == then


@pytest.mark.parametrize("out", ["results", "results-of-parts"])
def test_the_same_sheet_is_drawn_again(folder, out):
    sheet = Path(out, "audit.csv").rename("earlier.csv")
    run(f"audit {out} --size 40")
    assert Path(out, "audit.csv").read_bytes() == sheet.read_bytes()


def test_a_new_fit_learns_from_the_sheet(folder):
    run("find data.csv --label bought --id customer --checked results/answered.csv --out next")
    assert json.loads(Path("next/summary.json").read_text())["n_checked"] == 40
