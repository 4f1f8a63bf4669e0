import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from halfknown.cli.app import app


class Shell:
    """Runs commands in an empty folder. Results go to `out`."""

    def __init__(self, folder):
        self.out = folder / "out"

    def run(self, line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    def results(self, line):
        result = self.run(f"{line} --out out")
        assert result.exit_code == 0, result.output
        scores = pd.read_csv(self.out / "scores.csv", dtype={"id": str})
        return scores, json.loads((self.out / "summary.json").read_text()), result.output

    def refusal(self, line):
        result = self.run(f"{line} --out out")
        assert result.exit_code == 1
        assert result.stderr.startswith("Error: ")
        assert result.stderr.count("\n") == 1
        assert not self.out.exists()
        return result.stderr


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path)
