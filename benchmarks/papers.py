"""The papers' methods on real data, with default settings and the true prior."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import options
from benchmarks.scoreboard import tasks
from benchmarks.scoreboard.tasks import binary_task
from halfknown import NeuralPUClassifier


def test_accuracy(task, seed: int) -> float:
    model = NeuralPUClassifier(task.prior, random_state=seed).fit(task.X, task.y)
    return np.mean(model.predict(task.X_test) == task.y_test)


def run_command(command: str, table: pd.DataFrame, *flags: object) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "data.csv"), index=False)
        words = [command, data, "--label", "label", "--out", folder, *flags]
        subprocess.run(
            [sys.executable, "-m", "halfknown", *map(str, words)], check=True, capture_output=True
        )
        return pd.read_csv(Path(folder, "scores.csv"))


def targets(seed: int) -> dict[str, float]:
    figures = {
        f"spambase, {share:.0%} labelled: aaPU test accuracy": test_accuracy(
            binary_task("spambase", seed, share), seed
        )
        for share in (0.15, 0.7)
    }
    adult = binary_task("adult", seed)
    flags = "--prior", adult.prior, "--method", "aapu", "--seed", seed
    found = run_command("find", adult.X.assign(label=adult.y), *flags)
    auc = roc_auc_score(adult.truth[found["row"]], found["probability"])
    figures["adult through find: aaPU AUC on the unlabeled rows"] = auc

    digits = tasks.few_labels("optdigits", *tasks.table("optdigits"), seed)
    for method, name in [("upu", "equation 8"), ("supervised", "equation 2"), ("auto", "default")]:
        flags = "--method", method, "--seed", seed
        found = run_command("classify", digits.X.assign(label=digits.y), *flags)
        accuracy = np.mean(found["predicted"] == digits.truth[found["row"]])
        figures[f"optdigits through classify: {name} accuracy"] = accuracy
    return figures


if __name__ == "__main__":
    parser = options.parser(__doc__)
    args = options.parse(parser)
    results = pd.DataFrame({f"seed {seed}": targets(seed) for seed in args.seeds})
    print(results.assign(mean=results.mean(axis=1)).round(4).to_string())
