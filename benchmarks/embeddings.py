"""The scoreboard's text tasks from words, from an embedding, and from both.

Each text is embedded once and then found in the cache, so a run that is stopped loses little.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks import options
from benchmarks.scoreboard import entrants, score, tasks
from halfknown import hide_labels
from halfknown.tables.embeddings.pretrained import DEFAULTS, Pretrained
from halfknown.tables.embeddings.vectors import embed_texts


def text_tasks(seed, n_known):
    for task in tasks.text(seed):
        if n_known:
            task = replace(task, y=hide_labels(task.truth, n_known, random_state=seed))
        yield task


def forms(task, model):
    texts = pd.concat([task.X, task.X_test])["text"].str.strip().tolist()
    vectors = np.split(embed_texts(texts, model), [len(task.X)])
    X, X_test = (pd.DataFrame(part).add_prefix("dimension ") for part in vectors)
    yield "words", task
    yield "embedding", replace(task, X=X, X_test=X_test)
    yield "both", replace(task, X=task.X.join(X), X_test=task.X_test.join(X_test))


if __name__ == "__main__":
    parser = options.parser(__doc__)
    parser.add_argument("--model", default=DEFAULTS["text"])
    parser.add_argument("--known", type=int, help="this many known positives, in place of 15%%")
    args = options.parse(parser)
    model = Pretrained.find(args.model)
    measure, default = score.measure, entrants.halfknown_binary
    results = pd.DataFrame(
        {"seed": seed, "task": task.name, "features": name, **measure(default, form)}
        for seed in args.seeds
        for task in text_tasks(seed, args.known)
        for name, form in forms(task, model)
    )
    by_seed = results.groupby(["features", "seed"], sort=False).mean(numeric_only=True)
    for title, table in {
        "By task": results.drop(columns="seed").groupby(["task", "features"], sort=False).mean(),
        "Mean": by_seed.groupby("features", sort=False).mean(),
        "Standard deviation over seeds": by_seed.groupby("features", sort=False).std(),
    }.items():
        print(title, table.round(3).to_string(), "", sep="\n")
