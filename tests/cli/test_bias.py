import pandas as pd
import pytest

FIND = "find data.csv --label fraud --labeling random"


@pytest.fixture
def data(shell, claims):
    """As a German spreadsheet saves it."""
    made = claims(3000)
    made.y, dates = made.delayed(mean=100)
    made.y &= made.labels(made.by_region + 0.15)
    table = made.X.assign(fraud=made.y, confirmed=dates.where(made.y == 1), shop="online")
    table = table.replace({"north": "<b>north</b>"}).rename(columns={"region": "Sales <Region>"})
    table.assign(id=[f"c{j}" for j in range(3000)]).to_csv(
        "data.csv", sep=";", decimal=",", date_format="%d.%m.%Y", index=False
    )
    return made


def test_columns_and_dates_together(shell, data):
    flags = "--biased-by sales_<region>,Amount --time-column Opened --labeled-at confirmed"
    _, summary, output = shell.results(f"{FIND} {flags}")
    assert summary["biased_by"] == ["Sales <Region>", "amount"]
    assert summary["columns"]["confirmed"] == {"use": "labeled_at"}
    assert summary["judged_in_time_order"]
    low, high = summary["hidden_positives_interval"]
    assert summary["hidden_positives_uncorrected"] < low < data.hidden(data.y) < high
    assert "alike in 'Sales <Region>', 'amount', 'opened'" in output

    page = (shell.out / "report.html").read_text("utf-8")
    assert [page.count(f'id="labeling-{j}-plot"') for j in range(4)] == [1, 1, 1, 0]
    assert "with the correction" in page
    assert "&lt;b&gt;north" in page
    assert "<b>north" not in page
    assert "<Region>" not in page

    pd.read_csv("data.csv", sep=";", dtype=str).drop(columns="confirmed").to_csv("new.csv", sep=";")
    assert shell.run("score out/model.halfknown new.csv --out scored.csv").exit_code == 0
    assert ((pd.read_csv("scored.csv")["probability"] > 0.5) == data.truth).mean() > 0.93


@pytest.mark.parametrize("method", ["auto", "nnpu"])
def test_propensities_as_percentages(shell, claims, method):
    data = claims(1500)
    y = data.labels(e := data.by_region)
    data.X.assign(fraud=y, chance=[f"{p:.0%}" for p in e]).to_csv("data.csv", index=False)
    _, summary, output = shell.results(f"{FIND} --propensity chance --method {method}")
    assert summary["hidden_positives"] == pytest.approx((y / e - y).sum(), rel=0.15)
    assert summary["count_rests_on"] == "propensities"
    assert "the chances in 'chance'" in output
    plain = shell.results(f"{FIND} --ignore chance")[1]["hidden_positives"]
    assert summary["hidden_positives_uncorrected"] == pytest.approx(plain, rel=0.4)


def test_sar_em(shell, data):
    _, summary, _ = shell.results(
        f"{FIND} --method sar-em --biased-by sales<region> --ignore confirmed"
    )
    assert summary["method"] == "sar-em"
    assert summary["hidden_positives"] == pytest.approx(data.hidden(data.y), rel=0.25)


def test_in_two_files_only_the_positives_have_the_dates_of_labels(shell, claims):
    data = claims(2000)
    y, dates = data.delayed()
    table = data.X.assign(id=[f"c{j}" for j in range(2000)])
    table.assign(fraud=y, confirmed=dates).to_csv("data.csv", index=False)
    table.assign(confirmed=dates)[y == 1].to_csv("p.csv", index=False)
    table.to_csv("u.csv", index=False)
    flags = "--id id --time-column opened --labeled-at confirmed --sampling censoring"
    one, _, _ = shell.results(f"{FIND} {flags}")
    two, _, _ = shell.results(f"find --positives p.csv --unlabeled u.csv --labeling random {flags}")
    assert two["probability"].sum() == pytest.approx(one["probability"].sum(), rel=0.05)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--biased-by amout", "no column 'amout' for --biased-by in data.csv; did you mean"),
        ("--biased-by shop", "--biased-by names 'shop', which has one value throughout"),
        ("--biased-by id", "'id', which has a different value"),
        ("--biased-by amount --ignore amount", "which --ignore keeps from the model"),
        ("--biased-by fraud", "which --label keeps from the model"),
        ("--time-column opened,amount", "takes one column"),
        ("--labeled-at confirmed", "name that column with --time-column"),
        ("--time-column confirmed --labeled-at opened", "swap the two columns"),
        ("--propensity amount", "In column 'amount' of data.csv, row 0"),
        ("--propensity a --biased-by b", "nothing left to estimate"),
        ("--method sar-em", "from --biased-by alone"),
        ("--method sar-em --biased-by amount --prior 0.3", "estimates the prior itself"),
    ],
)
def test_refusals(shell, data, flags, message):
    assert message in shell.refusal(f"{FIND} {flags}")
