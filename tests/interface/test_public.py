"""What a program may rely on. A release may add lines to public.txt, and never changes one."""

import ast
import dataclasses
import inspect
import json
import re
from pathlib import Path
from typing import get_type_hints
from unittest.mock import patch

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import halfknown
import halfknown.torch
from halfknown.cli.app import app
from halfknown.judging.results import MetricCurves
from halfknown.judging.row_reasons import Reason

PINNED = Path(__file__).with_name("public.txt").read_text("utf-8").splitlines()
SOURCE = Path(halfknown.__file__).parent
BY_NAME = ("columns", "classes")  # their keys come from the data


def parameters(name, function):
    """A line for each, so that a new keyword is an addition."""
    yield name
    for place, p in enumerate(inspect.signature(function).parameters.values()):
        if p.name != "self":
            default = "" if p.default is p.empty else f"={p.default!r}"
            where = "keyword" if p.kind is p.KEYWORD_ONLY else f"#{place}"
            yield f"{name}({where} {p.name}{default})"


def members(name, cls):
    if dataclasses.is_dataclass(cls) or issubclass(cls, tuple):  # results, which only we build
        yield name
        yield from (f"{name}.{field}" for field in cls.__annotations__ if field[0] != "_")
    else:
        yield from [name] if issubclass(cls, Exception) else parameters(name, cls)
    for key in dir(cls):
        member = inspect.getattr_static(cls, key)
        if key[0] != "_" and isinstance(member, property):
            yield f"{name}.{key}"
        elif key[0] != "_" and inspect.isfunction(member) and "halfknown" in member.__module__:
            yield from parameters(f"{name}.{key}", member)


def library():
    for module in halfknown, halfknown.plots, halfknown.torch:
        for key in module.__all__:
            thing, name = getattr(module, key), f"{module.__name__}.{key}"
            if inspect.isclass(thing):
                yield from members(name, thing)
            elif not inspect.ismodule(thing):
                yield from parameters(name, thing)
    yield from members("halfknown.Evaluation.curves", MetricCurves)
    yield from members("halfknown.Explanation.reasons[row][]", Reason)


def fitted(X, y, classes):
    network = {"max_epochs": 2, "random_state": 0}
    models = [
        halfknown.PUClassifier(random_state=0).fit(X, y),
        halfknown.NeuralPUClassifier(0.3, **network).fit(X, y),
        halfknown.KernelPUClassifier(0.3, alpha=0.01, gamma=0.5, random_state=0).fit(X, y),
        halfknown.MulticlassPUClassifier(random_state=0).fit(X, classes),
        halfknown.MulticlassPUClassifier(method="aapu", **network).fit(X, classes),
    ]
    with patch("halfknown.core.subsample.MAX_SAMPLED", (100, 100, 200)):
        frame = dd.from_pandas(X.assign(y=y), npartitions=2)
        models.append(halfknown.PUClassifier(random_state=0).fit(frame[list(X)], frame["y"]))
    for model in models:
        for key, value in vars(model).items():
            if key[0] != "_" and key[-1] == "_":
                yield from fields(f"fitted {type(model).__name__}.{key}", value)


def flags():
    main = typer.main.get_command(app)
    for name, command in {"": main, **main.commands}.items():
        hints = get_type_hints(command.callback)
        for p in command.params:
            choices = re.findall(r"(?:Literal\[|, )'(.+?)'", str(hints.get(p.name)))
            default = "(required)" if p.required else f"(default {p.default!r})"
            for choice in choices or [""]:
                yield " ".join(f"$ halfknown {name} {p.opts[0]} {choice} {default}".split())


def issue_codes():
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            gives = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("warn", "Issue")
            if gives and isinstance(node.args[0], ast.Constant):
                yield f"issue {node.args[0].value}"


def fields(name, value):
    yield name
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield from fields(f"{name}[]", value[0])
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from fields(f"{name}.{'*' if name.endswith(BY_NAME) else key}", inner)


def outputs(X, y, classes, truth):
    def run(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    table = X.assign(id=[f"r{row}" for row in range(len(X))], constant=1)
    table.assign(y=y).to_csv("binary.csv", index=False)
    table.assign(y=classes).to_csv("classes.csv", index=False)
    run("find binary.csv --label y --id id --top 50 --out find")
    Path("parts").mkdir()
    table.assign(y=y).to_parquet("parts/0.parquet")
    run("find parts --label y --out large")
    run("classify classes.csv --label y --id id --out classify")
    for command in ("find", "classify"):
        run(f"score {command}/model.halfknown binary.csv --out {command}/scored.csv")
    run("audit find")
    sheet = pd.read_csv("find/audit.csv")
    sheet.assign(positive=truth[sheet["row"]]).to_csv("find/audit.csv", index=False)
    run("audit find")
    run("review binary.csv --label y --id id --out review --next 20")
    sheet = pd.read_csv("review/review-1.csv")
    sheet.assign(positive=truth[sheet["row"]]).to_csv("review/review-1.csv", index=False)
    run("review review --update --export review/decisions.csv")
    for path in sorted(set(Path().glob("*/*")) - {Path("parts/0.parquet")}):
        name = f"file {path.as_posix()}"
        yield name
        if path.suffix == ".csv":
            yield f"{name}: {', '.join(pd.read_csv(path))}"
        elif path.suffix == ".json":
            content = json.loads(path.read_text("utf-8"))
            private = ("sample", "list") if path.name == "audit.json" else ()
            yield from fields(name, {k: v for k, v in content.items() if k not in private})


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
def test_the_interface_is_as_pinned(gaussians, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y, truth = gaussians().sample(400)
    X = pd.DataFrame(X, columns=["a", "b"])
    classes = np.where(np.arange(400) < 40, truth, -1)
    found = {
        *library(),
        *flags(),
        *issue_codes(),
        *fitted(X, y, classes),
        *outputs(X, y, classes, truth),
    }
    Path("public.txt").write_text("\n".join([*sorted(found), ""]), "utf-8")
    assert sorted(set(PINNED) - found) == [], "Programs rely on these"
    assert sorted(found - set(PINNED)) == [], f"If these are meant, copy {tmp_path}/public.txt"


def test_every_public_name_is_in_the_reference():
    reference = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8").split()
    for module in halfknown, halfknown.torch:
        assert {f"{module.__name__}.{name}" for name in module.__all__} <= set(reference)
