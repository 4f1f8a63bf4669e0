"""Write the larger sample files of the current format, and a results folder with a drawn audit.

    python tests/storage/make_large_samples.py

The models have enough rows that a change in the folds, the neighbour counts or the reading of
text moves their scores. They are written once for each format that changes how rows are scored.
Those of format 1 come from commit 17a9ad4. All data is synthetic.
"""

import json
import os
import shutil
import subprocess
import sys
import warnings
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import halfknown
from halfknown.storage.versions import FORMAT

WORDS = "late refund broken thanks great quick invoice copy tax order parcel 24h 2nd".split()  # noqa: SIM905


def table(n_rows, seed):
    """Three classes on interleaved spirals, where neighbours tell more than columns do."""
    rng = np.random.default_rng(seed)
    truth, radius = rng.integers(3, size=n_rows), rng.uniform(0.3, 3, n_rows)
    angle = 2 * np.pi * truth / 3 + 2.5 * radius + rng.normal(0, 0.3, n_rows)
    columns = {
        "east": (radius * np.cos(angle)).round(3),
        "north": (radius * np.sin(angle)).round(3),
        "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(truth / 2)).round(2),
        "region": [["north", "süd", "east", None][k + rng.integers(2)] for k in truth],
        "since": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.integers(400, size=n_rows)],
        "note": [" ".join(rng.choice(WORDS[k:][:10], rng.choice([3, 3, 60]))) for k in truth],
    }
    return pl.DataFrame(columns), truth


def write_models(folder):
    (frame, truth), new = table(1200, 0), table(60, 1)[0]
    new[0, "size"] = 1e30
    shown, plane = np.arange(1200) < 400, frame.select("east", "north")
    classes = np.where(shown & (truth < 2), truth, -1)
    fits = {
        "default-text": (halfknown.PUClassifier(), frame, shown & (truth == 0)),
        "default-plane": (halfknown.PUClassifier(), plane, shown & (truth == 0)),
        "multiclass": (halfknown.MulticlassPUClassifier(other_label=2), plane, classes),
    }
    scores = {}
    for name, (model, X, y) in fits.items():
        with warnings.catch_warnings(action="ignore"):
            model.set_params(random_state=0).fit(X, y)
        halfknown.save(model, folder / f"{name}.halfknown")
        scores[name] = model.predict_proba(new).tolist()
    new.write_csv(folder / "rows.csv")
    (folder / "scores.json").write_text(json.dumps(scores) + "\n")


def export(n_rows, seed):
    """As an accounts program writes it: decimal commas, day first, and codes with zeros."""
    rng = np.random.default_rng(seed)
    truth = rng.random(n_rows) < 0.3
    days = [date(2023, 1, 1) + timedelta(int(d)) for d in rng.integers(600, size=n_rows)]
    amounts = rng.lognormal(6.5 + truth, 0.5)
    columns = {
        "customer": [f"C{seed}{row:04}" for row in range(n_rows)],
        "amount": [f"{x:,.2f} €".translate(str.maketrans(",.", ".,")) for x in amounts],
        "joined": [day.strftime("%d/%m/%Y") for day in days],
        "zip": [["01067", "20095", "07743"][k + rng.integers(2)] for k in truth],
        "land": rng.choice(["NA", "DE", "US"], n_rows),
        "bought": np.where(truth & (rng.random(n_rows) < 0.4), "yes", None).tolist(),
    }
    return pl.DataFrame(columns), truth


def write_results():
    """`findings.json` is what reading the filled-in sheet gave."""

    def run(line):
        subprocess.run([sys.executable, "-m", "halfknown", *line.split()], check=True)

    frame, truth = export(500, 0)
    frame.write_csv("data.csv", separator=";")
    export(40, 1)[0].drop("bought").write_csv("new.csv", separator=";")
    Path("parts").mkdir()
    for number, part in enumerate(frame.iter_slices(250)):
        part.write_csv(f"parts/{number}.csv", separator=";")
    for data, out in {"data.csv": "results", "parts": "results-of-parts"}.items():
        run(f"find {data} --label bought --id customer --top 60 --out {out}")
        run(f"audit {out} --size 40")
        sheet = pl.read_csv(f"{out}/audit.csv", infer_schema=False)
        answers = np.where(truth[sheet["row"].cast(int)], "yes", "no")
        sheet.with_columns(positive=answers).write_csv(f"{out}/answered.csv")
        shutil.copytree(out, "copy")
        run(f"audit copy --checked {out}/answered.csv")
        Path("copy/audit.json").replace(f"{out}/findings.json")
        shutil.rmtree("copy")
        Path(out, "report.html").unlink()
    Path("results-of-parts/model.halfknown").unlink()
    run("score results/model.halfknown new.csv --out scored.csv")


if __name__ == "__main__":
    folder = Path(__file__).parent / "formats" / str(FORMAT) / "large"
    folder.mkdir()
    write_models(folder)
    os.chdir(folder)
    write_results()
