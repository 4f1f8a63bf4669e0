"""The command as a whole, in a process of its own."""

import os
import re
import subprocess
import sys
from codecs import BOM_UTF8
from importlib.metadata import version
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]


def run(*words, **settings):
    start = "from halfknown.cli.app import app; app(prog_name='halfknown')"
    command = [sys.executable, "-X", "warn_default_encoding", "-c", start, *words]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    assert not re.search(rb"halfknown[/\\]\S+py:\d+: EncodingWarning", done.stderr)
    return done.stdout.decode("latin-1")


def test_the_version_is_that_of_the_package_and_the_citation():
    assert run("--version").split() == ["halfknown", version("halfknown")]
    assert f"\nversion: {version('halfknown')}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_shell_completes_commands_and_flags():
    asking = {"_HALFKNOWN_COMPLETE": "complete_bash"}
    assert run(**asking, COMP_WORDS="halfknown cl", COMP_CWORD="1").split() == ["classify"]
    assert run(**asking, COMP_WORDS="halfknown find --sam", COMP_CWORD="2").split() == [
        "--sampling"
    ]


def test_nothing_depends_on_a_utf8_locale(shell, gaussians):
    X, y, _ = gaussians().sample(300)
    ids = [f"łódź {row}" for row in range(300)]
    table = {"id": ids, "größe": X[:, 0], "重量": 1, "y": ["sí" * known for known in y]}
    pd.DataFrame(table).to_csv("data.csv", index=False)
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run("find", "data.csv", "--label", "y", "--id", "id", "--out", "out", **plain)
    run("audit", "out", **plain)
    run("score", "out/model.halfknown", "data.csv", "--out", "new.csv", **plain)
    assert "größe" in Path("out/report.html").read_text("utf-8")
    assert list(pd.read_csv("new.csv")["id"]) == ids
    assert Path("out/audit.csv").read_bytes().startswith(BOM_UTF8), "or Excel garbles the ids"
    assert set(pd.read_csv("out/audit.csv")["id"]) <= set(ids)


def test_a_flag_with_two_values_is_named(shell):
    output = shell.run(
        "find a.csv --label kinase --label=membrane --jobs 1 --jobs 1 --out o"
    ).output
    assert output.count("Warning") == 1
    assert "--label takes one value, but was given 'kinase', 'membrane'" in output
