"""A field of a job's options is a keyword, a paragraph of its docstring, and a flag."""

import inspect
import json
import re
import subprocess
import sys
from dataclasses import dataclass

import pandas as pd
import pytest
import typer
from typer.main import get_command
from typer.testing import CliRunner

import halfknown
from halfknown.cli import flags
from halfknown.cli.app import app
from halfknown.cli.options import Flag, from_options
from halfknown.jobs.find_job import FindJob
from halfknown.jobs.options.binary import FindOptions
from halfknown.jobs.options.keywords import called_as

COMMANDS = get_command(app).commands


@dataclass(frozen=True, kw_only=True)
class MoreOptions(FindOptions):
    """Of a later `find`.

    Parameters
    ----------
    as_of : int, default=7
        A new one.
    """

    as_of: int = 7


@pytest.mark.parametrize("name", ["find", "classify", "tag", "score", "compare"])
def test_the_flags_are_the_keywords(name):
    typed = {p.opts[0].lstrip("-").replace("-", "_"): p for p in COMMANDS[name].params}
    keywords = inspect.signature(getattr(halfknown, name)).parameters
    assert typed.keys() == keywords.keys()
    for flag, option in typed.items():
        assert option.required or option.default == keywords[flag].default


def test_a_new_field_is_a_described_keyword():
    @called_as(MoreOptions)
    def job(options):
        """Do it.

        Returns
        -------
        MoreOptions
        """
        return options

    assert job("a.csv", label="y", as_of=3) == MoreOptions("a.csv", label="y", as_of=3)
    assert list(inspect.signature(job).parameters)[:3] == ["data", "as_of", "label"]
    assert "\nas_of : int, default=7\n    A new one.\n" in job.__doc__


def test_a_new_field_needs_only_its_flag():
    finds = {"Find": {name: Flag("N", "") for name in ("top", "recall", "miss_cost")}}
    finds["Find"] |= {"false_alarm_cost": Flag("N", ""), "data": flags.DATA, "out": flags.OUT}
    with pytest.raises(AssertionError, match=r"as_of.* no flag"):
        from_options(MoreOptions, finds, flags.SHARED)
    later, given = typer.Typer(), []

    @later.command()
    @from_options(MoreOptions, {"New": {"as_of": Flag("N", "")}}, finds, flags.SHARED)
    def job(options):
        given.append(options)

    assert CliRunner().invoke(later, "--as-of 3 --prior 0.2 --type a=text --out o").exit_code == 0
    assert (given[0].as_of, given[0].prior, given[0].type) == (3, 0.2, {"a": "text"})


@pytest.mark.parametrize(
    ("name", "keyword"),
    [("score", "embed"), ("drift", "keep"), ("drift", "type"), ("compare", "keep")],
)
def test_a_job_does_not_take_what_it_would_ignore(name, keyword):
    function = getattr(halfknown, name)
    assert f"\n{keyword} : " not in function.__doc__
    with pytest.raises(TypeError, match=f"no argument {keyword!r}"):
        function("a", **{keyword: "b"})


def test_a_job_is_made_again_from_its_stored_arguments(tmp_path):
    (tmp_path / "a.csv").touch()
    ids = pd.Series([1, 2])
    job = FindJob(FindOptions(tmp_path / "a.csv", id="n", positive_ids=ids, biased_by="x", jobs=1))
    stored = json.loads(json.dumps(job.arguments))
    assert "jobs" not in stored
    assert FindJob.from_arguments(stored).arguments == stored
    with pytest.raises(halfknown.HalfknownError, match="'later', which this version does not know"):
        FindJob.from_arguments(stored | {"later": 1})


def test_a_newcomer_meets_six_flags_first():
    shown = CliRunner().invoke(app, "find --help").stdout
    start = shown.partition("Start here")[2].partition("Where to cut")[0]
    six = ["--label", "--positive", "--id", "--ignore", "--top", "--out"]
    assert re.findall(r"--[a-z-]+", start) == six
    assert not re.findall(r"^\W+--\w", shown.partition("Start here")[0], re.MULTILINE)


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_a_switch_is_shown_without_a_type(name):
    result = CliRunner().invoke(app, f"{name} --help")
    assert result.exit_code == 0
    assert "<bool>" not in result.stdout


def test_the_help_does_not_wait_for_the_libraries():
    line = "import sys, halfknown.cli.app; assert not {'numpy', 'polars'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", line], check=True)
