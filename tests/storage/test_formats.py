"""A saved file opens in every later release."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit

from halfknown import PUClassifier, load, save
from halfknown.core.calibration import Curve
from halfknown.core.stored import RECORDS
from halfknown.storage import versions
from halfknown.storage.container import unseal
from halfknown.storage.model_file import model_bytes
from halfknown.storage.records import BY_TAG, ESTIMATORS
from halfknown.storage.versions import FORMAT

FORMATS = Path(__file__).parent / "formats"
FILES = sorted(FORMATS.glob("*/*.halfknown"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_a_file_of_any_format_gives_the_scores_it_gave_then(file, make):
    frame = pl.read_csv(file.with_name("rows.csv"), try_parse_dates=True)
    rows = make.rows_for(file.stem, frame, sparse.load_npz(file.with_name("rows.npz")))
    model = load(file, module=make.module() if "module" in file.stem else None)
    expected = json.loads(file.with_name("scores.json").read_text())[file.stem]
    for found, then in zip(model.predict_proba(rows), expected, strict=True):
        assert found == pytest.approx(then, abs=1e-6)


def test_every_format_has_files_and_the_newest_hold_every_class():
    assert {int(file.parent.name) for file in FILES} == set(range(1, FORMAT + 1))
    text = b"".join(unseal(file, FORMAT)[1] for file in FORMATS.glob(f"{FORMAT}/*.halfknown"))
    missing = [tag for tag in BY_TAG if f'{{"{tag}":{{'.encode() not in text]
    # These come with a user's own learner, which skops cannot promise to open for ever.
    assert sorted(missing) == ["own-learner", "own-model", "scaled", "source"]


def test_stored_fields_change_only_with_the_format(make):
    """An estimator's recorded line may also list its settings, none of which may go."""
    recorded = json.loads((FORMATS / str(FORMAT) / "layout.json").read_text())
    for tag, record in ESTIMATORS.items():
        recorded[tag] = sorted({*recorded[tag], "settings"} - {*record.cls().get_params()})
    assert make.layout() == recorded, "This takes a new format: see storage/versions.py"


def test_every_field_of_a_stored_class_is_stored():
    for record in RECORDS.values():
        cls = record.cls
        own = [f.name for f in fields(cls) if f.compare] if is_dataclass(cls) else cls._fields
        assert {*own} <= {*record.fields}, cls


def test_a_new_optional_setting_needs_no_new_format(sample, path, monkeypatch):
    def with_one_more(self, extra=None, prior="auto", sampling="censoring", **rest):
        usual(self, prior, sampling=sampling, **rest)
        self.extra = extra

    usual, before = PUClassifier.__init__, model_bytes(load(sample("default")))
    names = [*PUClassifier().get_params(), "extra"]
    monkeypatch.setattr(PUClassifier, "__init__", with_one_more)
    monkeypatch.setattr(PUClassifier, "_get_param_names", lambda *_: sorted(names))
    model = load(sample("default"))
    assert model_bytes(model) == before
    save(model.set_params(extra=3), path)
    assert load(path).extra == 3


def test_a_file_takes_the_steps_from_its_own_format_on(monkeypatch):
    steps = [lambda document, _, n=n: document["steps"].append(n) for n in (2, 3, 4)]
    monkeypatch.setattr(versions, "_MIGRATIONS", steps)
    document = {"steps": []}
    versions.migrate(document, {}, 2)
    assert document["steps"] == [3, 4]


def test_an_older_model_took_its_labels_for_a_random_pick():
    assert load(FORMATS / "2/default.halfknown").labeling == "random"
    assert load(FORMATS / "3/default.halfknown").labeling == "unknown"


@pytest.mark.parametrize(("name", "kind"), [("compact", "binary"), ("tags", "tags")])
def test_an_older_model_is_saved_in_the_new_format_with_the_same_scores(name, kind, path):
    old, rows = load(FORMATS / f"2/{name}.halfknown"), pl.read_csv(FORMATS / "2/rows.csv")
    save(old, path)
    assert load(path)._kind == kind
    np.testing.assert_array_equal(load(path).predict_proba(rows), old.predict_proba(rows))


def test_a_sigmoid_with_a_ceiling_becomes_the_same_curve():
    document, tensors = {"model": {"curve": {"slope": 2.0, "intercept": -1.0, "ceiling": 0.4}}}, {}
    versions.migrate(document, tensors, 2)
    curve = Curve(**{key: tensors[at["array"]] for key, at in document["model"]["curve"].items()})
    scores = np.linspace(-30, 30, 1001)
    assert expit(curve.log_odds(scores)) == pytest.approx(0.4 * expit(2 * scores - 1), abs=1e-7)
