from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.features.design import Design
from halfknown.features.schema import Schema

CELLS = {
    "amount": [1.5, None, 3.0, 1e9],
    "typed": ["1", " 02.5", "?", "4"],
    "city": ["Oslo", "Rome", "Oslo", "Rome"],
    "postcode": ["01067", "01067", "20095", "20095"],
    "day": [date(2024, 1, 31), None, date(2024, 3, 1), date(2024, 3, 2)],
    "stamp": ["2024-01-31 10:30", "2024-02-01", None, "2024-02-01T08:00:00Z"],
    "flag": [True, False, None, True],
}


def designed(X, new=None, **settings):
    schema, features = Schema.learn(X, **settings)
    return Design.fit(features).transform(features if new is None else schema.read(new, "it"))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_kinds_are_recognised(frame):
    kinds = [column.kind for column in Schema.learn(frame(CELLS))[0].columns.values()]
    assert kinds == ["number", "number", "category", "category", "date", "date", "number"]


def test_pandas_and_polars_give_the_same_matrix():
    assert (designed(pd.DataFrame(CELLS)) == designed(pl.DataFrame(CELLS))).all()


def test_columns_are_matched_by_name():
    X = pd.DataFrame(CELLS)
    assert (designed(X, X.iloc[:, ::-1].assign(extra=1)) == designed(X)).all()
    with pytest.raises(InputError, match="lacks 'city'"):
        designed(X, X.drop(columns="city"))


def test_an_unseen_category_sets_no_column():
    X = pd.DataFrame({"city": CELLS["city"]})
    assert designed(X, pd.DataFrame({"city": ["Rome", "Lima"]})).tolist() == [[0, 1], [0, 0]]


def test_a_category_is_the_same_as_an_integer_and_as_a_float():
    X, new = pd.DataFrame({"code": [1, 1, 2, 2]}), pd.DataFrame({"code": [2.0, np.nan]})
    assert designed(X, new, categorical=["code"]).tolist() == [[0, 1], [0, 0]]


def test_scale_does_not_matter_and_outliers_do_not_flatten_the_rest():
    X = np.random.default_rng(0).standard_cauchy((2000, 1))
    X[0] = 1e12
    assert designed(X * 1e-9 + 1e-7) == pytest.approx(designed(X), abs=1e-4)
    assert np.abs(designed(X)).max() <= 4.001
    assert np.subtract(*np.percentile(designed(X), [75, 25])) > 0.2


def test_a_gap_is_flagged():
    assert designed(np.array([[1.0], [np.nan], [3.0]]))[:, 1].tolist() == [0, 1, 0]


def test_wide_sparse_input_stays_sparse():
    X = sparse.random_array((50, 2000), density=0.01, rng=0) * 1e6
    assert designed(X).nnz == X.nnz


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame, sparse.csr_array])
def test_infinite_values_are_refused(kind):
    with pytest.raises(InputError, match="infinite"):
        Schema.learn(kind([[1.0, 2.0], [3.0, np.inf]]))


def test_text_in_a_number_column_is_named():
    with pytest.warns(HalfknownWarning, match="'many' in column 'n' of X, row 1 .* a gap"):
        designed(pd.DataFrame({"n": [1, 2]}), pd.DataFrame({"n": ["1", "many"]}))
    with pytest.raises(InputError, match="'many' in column 'n' of X, row 1"):
        designed(pd.DataFrame({"n": [1, 2]}), pd.DataFrame({"n": ["1", "many", "few"]}))


def test_any_other_pandas_column_is_a_category():
    numbers = pd.Series([1, 1, 9, 9])
    X = pd.DataFrame({"^bin$": pd.cut(numbers, 2), "list": [[1], [1], [2], [2]]})
    X["quarter"] = pd.PeriodIndex(["2024Q1"] * 2 + ["2024Q2"] * 2, freq="Q")
    assert designed(X).tolist() == [[1, 0] * 3] * 2 + [[0, 1] * 3] * 2


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(15)), "many", "few"] * 2, "looks numeric.*'many'"),
        ([f"C{n}" for n in range(30)], "nearly every row"),
        ([f"{day}/02/2024" for day in range(20, 35)] * 2, "looks like dates"),
        ([f"Feb {day}, 2024" for day in range(20, 35)] * 2, "looks like dates"),
    ],
)
def test_a_column_that_goes_to_waste_is_reported(cells, message):
    with pytest.warns(HalfknownWarning, match=message):
        Schema.learn(pl.DataFrame({"a": cells}))


def test_a_category_that_changed_its_spelling_is_reported():
    with pytest.warns(HalfknownWarning, match="No value in column 'zip'"):
        designed(pl.DataFrame({"zip": ["01", "02"] * 10}), pl.DataFrame({"zip": ["A", "B"] * 10}))


def test_a_code_regains_the_zeros_that_pandas_dropped():
    X = pl.DataFrame({"zip": ["01", "02"] * 10})
    assert (designed(X, pl.DataFrame({"zip": [1, 2] * 10})) == designed(X)).all()


def test_columns_on_one_scale_keep_their_proportions():
    pixels = np.random.default_rng(0).integers(17, size=(500, 10)).astype(float)
    pixels[:, 0] = pixels[:, 0] // 16
    ratios = designed(pixels).std(axis=0) / pixels.std(axis=0)
    assert ratios == pytest.approx(ratios.mean(), rel=0.01)


def test_principal_components_keep_their_proportions():
    spreads = np.linspace(5, 1, 10)
    scaled = designed(np.random.default_rng(0).normal(size=(5000, 10)) * spreads).std(axis=0)
    assert scaled / scaled[-1] == pytest.approx(spreads, rel=0.05)


def test_a_row_number_is_set_aside_unless_it_is_all_there_is_or_has_a_type():
    X = pd.DataFrame({"n": range(30), "x": np.random.default_rng(0).normal(size=30)})
    with pytest.warns(HalfknownWarning, match="'n' only numbers the rows.*`column_types`"):
        assert (designed(X, X[["x"]]) == designed(X[["x"]])).all()
    assert designed(X[["n"]]).shape == (30, 1)
    assert designed(X, types={"n": "number"}).shape == designed(X.to_numpy()).shape == (30, 2)
    with pytest.raises(InputError, match="column_types names 'm'"):
        designed(X, types={"m": "number"})


def test_money_and_days_are_read_as_the_commands_read_them():
    text = {"sum": ["$1,234.50", "$7.00", "($3.25)"], "day": ["31/01/2024", "01/02/2024", "NA"]}
    typed = {"sum": [1234.5, 7, -3.25], "day": [date(2024, 1, 31), date(2024, 2, 1), None]}
    assert (designed(pl.DataFrame(text)) == designed(pl.DataFrame(typed))).all()


def test_days_that_can_be_read_two_ways_do_not_stop_a_fit():
    with pytest.warns(HalfknownWarning, match="more than one order.*read as categories") as said:
        schema, _ = Schema.learn(pl.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 2}))
    assert [each.message.args[0].code for each in said] == ["unclear_column"]
    assert schema.columns["day"].kind == "category"
