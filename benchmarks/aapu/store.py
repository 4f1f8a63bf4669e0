"""Results that outlast an interrupted run."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd


def cases(**choices) -> list[dict]:
    """Every combination of the choices."""
    return [dict(zip(choices, case, strict=True)) for case in product(*choices.values())]


@dataclass(frozen=True)
class Store:
    folder: Path
    seeds: range

    def arrays(self, name: str, make: Callable[[], tuple]) -> tuple:
        path = self.folder / f"{name}.npz"
        if not path.exists():
            made = make()
            with _draft(path).open("wb") as file:
                np.savez(file, *made)
            _draft(path).replace(path)
        return tuple(np.load(path).values())

    def results(self, experiment: str, measure: Callable[..., dict], each: list[dict]):
        """One row for each case and seed. `measure` runs only for those not yet on the disk."""
        rows = []
        for seed in self.seeds:
            for case in each:
                name = re.sub(r"[^\w.]+", "-", " ".join(map(str, [*case.values(), seed])))
                path = self.folder / experiment / f"{name}.json"
                if not path.exists():
                    start = time.process_time()
                    result = measure(seed=seed, **case)
                    result["seconds"] = time.process_time() - start
                    _draft(path).write_text(json.dumps(result, default=lambda a: a.tolist()))
                    _draft(path).replace(path)
                    print(f"{experiment}: {name} took {result['seconds']:.0f} s", flush=True)
                rows.append({**case, "seed": seed, **json.loads(path.read_text())})
        return pd.DataFrame(rows)


def _draft(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_suffix(".part")
