"""Which rows of two sources are the same case, and which columns the same field."""

from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest

from halfknown import HalfknownError
from halfknown.core.errors import collecting_issues
from halfknown.jobs.find_job import FindJob
from halfknown.tables.ids import loose_ids, loosely, may_stand_for

WORDS = [*map("".join, product("bdgk", "aeiou", "lmn"))]


@pytest.fixture
def papers():
    rng = np.random.default_rng(0)
    table = {"doi": [f"10.5555/ab.{n * 37}" for n in range(60)], "n": np.arange(1, 61)}
    for name, length in (("Title", 6), ("Abstract", 30)):
        table[name] = [" ".join(rng.choice(WORDS, length)) for _ in range(60)]
    return pd.DataFrame(table).assign(year=rng.integers(2000, 2020, 60))


def read(**arguments):
    job = FindJob.from_arguments(arguments)
    with collecting_issues() as issues, job.context(None) as context:
        return job.read(context), {issue.code for issue in issues}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://doi.org/10.5555/AB.1", "doi: 10.5555/ab.1"),
        ("https://www.doi.org/10.5555/AB.1", "10.5555/ab.1"),
        ("PMID: 123", "123"),
        ("ENSG00000141510.18", "ensg00000141510"),
        ("NM_000546.6", "NM_000546"),
        ("arXiv:2401.01234v2", "2401.01234"),
        ("{123E4567-E89B-12D3-A456-426614174000}", "123e4567e89b12d3a456426614174000"),
        ("978-3-16-148410-0", "9783161484100"),
        ("https://www.example.org/a/", "http://example.org/a"),
        ("mailto:Ann@example.org", "ann@example.org"),
        ("'=a;'=1", "=a;=1"),
    ],
)
def test_standard_differences_do_not_count(one, other):
    assert loosely(one) == loosely(other) != loosely(f"{other}7")
    assert loose_ids(pl.Series([one, other])).to_list() == [loosely(one)] * 2


def test_other_differences_do():
    ids = ["A-12", "A12", "A1-2", "12.1", "12.2", "10.5555/a.1", "10.5555/a.2"]
    assert len(set(map(loosely, ids))) == len(ids)


def test_what_a_spreadsheet_makes_of_a_long_id():
    for written in ("1234567890123450", "1234567890123460", "1.23457E+15", "1,23456789012346E+15"):
        assert may_stand_for(written, "1234567890123456")
    for written in ("1234567890123440", "1234567890123457", "1.23455E+15"):
        assert not may_stand_for(written, "1234567890123456")


def test_a_unique_id_decides_whatever_the_cells_say(papers):
    known = papers[:20].assign(doi="https://doi.org/" + papers["doi"].str.upper(), year=1999)
    known[["Title", "Abstract"]] += " and more"
    dataset, codes = read(positives=known, unlabeled=papers, id="doi")
    assert np.flatnonzero(dataset.overlap).tolist() == [*range(20)]
    assert "ids_matched_loosely" in codes


def test_two_files_that_each_count_from_one_share_nothing(papers):
    dataset, codes = read(
        positives=papers[:20], unlabeled=papers[20:].assign(n=range(1, 41)), id="n"
    )
    assert (dataset.overlap.sum(), "ids_disagree" in codes) == (0, True)


@pytest.mark.parametrize("id_column", [None, "doi"])
def test_copies_that_were_typed_otherwise_and_may_lack_the_id(papers, id_column):
    known = papers[:20].assign(Title=papers["Title"].str.upper().str.replace(" ", ", ") + ".")
    known.loc[:5, "doi"] = None
    ignore = ["n"] if id_column else ["n", "doi"]
    dataset, _ = read(positives=known, unlabeled=papers, id=id_column, ignore=ignore)
    assert np.flatnonzero(dataset.overlap).tolist() == [*range(20)]


def test_one_field_under_two_names(papers):
    names = {
        "doi": "Item DOI",
        "Abstract": "AbstractNote",
        "Title": "Source title",
        "year": "year value",
    }
    known = papers[:20].assign(year=papers["year"] + 50).rename(columns=names)
    dataset, codes = read(positives=known, unlabeled=papers, id="doi")
    assert (dataset.features.columns, dataset.overlap.sum()) == (["Abstract"], 20)
    assert "columns_paired" in codes
    for pair in ({"Source title": "Title"}, {"title": "Source title"}):
        dataset, _ = read(positives=known, unlabeled=papers, id="doi", pair=pair)
        assert dataset.features.columns == ["Title", "Abstract"]
    with pytest.raises(HalfknownError, match="no column 'Nmae'"):
        read(positives=known, unlabeled=papers, pair={"Title": "Nmae"})


@pytest.mark.parametrize(
    "text",
    [
        "{0} 0.5\n{1} 0.3\n{2} 0.1\n",
        "{0}\t0.5\n{1}\t0.3\n{2}\t0.1\n",
        "rank,Paper\n1,{0}\n2,{1}\n3,{2}\n",
        "{0} {1} {2}",
        "".join(f"TY  - JOUR\nTI  - One\nDO  - {{{j}}}\nER  -\n" for j in range(3)),
    ],
)
def test_the_ids_of_a_list_are_found_by_their_content(papers, tmp_path, text):
    (path := tmp_path / "list").write_text(text.format(*papers["doi"][[4, 9, 30]]))
    dataset, codes = read(data=papers, id="doi", positive_ids=path)
    assert np.flatnonzero(dataset.known).tolist() == [4, 9, 30]
    assert "ids_unmatched" not in codes


def test_two_columns_that_could_both_be_the_ids(papers, tmp_path):
    for text in ("1,17\n2,40\n3,8\n", ",0\n0,17\n1,40\n2,8\n", "rank,who\n1,17\n2,40\n3,8\n4,99\n"):
        (path := tmp_path / "list").write_text(text)
        dataset, _ = read(data=papers, id="n", positive_ids=path)
        assert papers["n"][dataset.known].tolist() == [8, 17, 40]
    path.write_text("5,17\n2,40\n9,8\n")
    with pytest.raises(HalfknownError, match="put the name 'n' above the right one"):
        read(data=papers, id="n", positive_ids=path)


def test_a_list_of_rounded_ids_is_refused(papers):
    papers["n"] += 1234567890123400
    with pytest.raises(HalfknownError, match="rounded by a spreadsheet"):
        read(data=papers, id="n", positive_ids=papers["n"][10:45:8] // 10 * 10)


def test_a_list_of_negatives(papers):
    ids = papers["doi"]
    one = {"data": papers, "id": "doi", "positive_ids": ids[:5]}
    for source in (one, {"positives": papers[:5], "unlabeled": papers, "id": "doi"}):
        dataset, _ = read(**source, negative_ids=ids[10:13].str.upper())
        assert np.flatnonzero(dataset.negative).tolist() == [10, 11, 12]
        with pytest.raises(HalfknownError, match=r"'10.5555/ab.148' is a known positive, but"):
            read(**source, negative_ids=ids[4:8])
    with pytest.raises(HalfknownError, match="needs the column of ids"):
        read(data=papers, label="n", negative_ids=ids[:2])


@pytest.mark.parametrize(
    "listed", ["['a', 'kinase']", "['a' 'kinase']", 'c("kinase", "a")', "('kinase',)"]
)
def test_a_label_may_be_a_list_of_tags(papers, listed):
    tags = ["kinase", "membrane; Kinase", listed, "kinase-like", "pseudokinase|b", None]
    given = {"data": papers.assign(tags=tags * 10), "label": "tags", "positive": "kinase"}
    dataset, codes = read(**given)
    assert (dataset.known[:6].tolist(), "label_lists" in codes) == ([1, 1, 1, 0, 0, 0], True)
    assert read(**given, type={"tags": "category"})[0].known.sum() == 10
