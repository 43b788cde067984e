"""One value is one label, however it is spelt and whichever file it is in."""

import pytest

from medjax.data.dataset import Layout, ReadOptions
from medjax.data.files import read_dataset
from medjax.data.labels.cells import read_labels
from medjax.data.labels.values import read_values
from tests.data.saving import delimited, workbook


def table(labels):
    return delimited([["text", "label"], *(["words", label] for label in labels)])


@pytest.mark.parametrize(
    "spelt",
    [
        ["1", "1.0", "+1", "1.00", "1.000000e+00"],
        ["0", "-0", "0.0"],
        ["-1", "-1.0", "−1"],
        ["2.5", "2.50"],
        ["TRUE", "true", "True"],
        ["café", "cafe\u0301"],
    ],
)
def test_spellings_of_one_value_are_one_class(read, spelt):
    assert read("a.csv", table(spelt)).labels == [spelt[0]] * len(spelt)
    assert read_labels(spelt, classes=[spelt[-1], "other"])[0] == [spelt[-1]] * len(spelt)
    assert read_labels([f"{x}|b" for x in spelt], classes=[spelt[0], "b"])[0][-1] == [spelt[0], "b"]


def test_codes_stay_apart(read):
    codes = ["007", "7", "07", "2E1", "20", "1.1", "1.10", "1.2", "1.19", "1.20", "1", "true"]
    assert read("a.csv", table(codes)).labels == codes
    assert read_labels(["1", "1.0"], classes=["1", "1.0"])[0] == ["1", "1.0"]


def test_libsvm_and_a_workbook_agree_with_their_other_spellings(read):
    assert read("a.svm", "+1 1:1\n1 2:1\n-1 1:2\n").labels == ["1", "1", "-1"]
    book = read("a.xlsx", workbook(data=[["text", "label"], ["a", True], ["b", False]]))
    read("a.csv", table(["TRUE", "FALSE"]))
    assert read_dataset("a.csv", classes=book.labels).labels == book.labels
    assert len(set(read_dataset(["a.csv", "a.xlsx"]).labels)) == 2


def test_parts_share_one_choice_of_separator_and_of_columns(read):
    read("1.csv", "text,labels\na,x;y\n")
    read("2.csv", "text,labels\nb,x\nc,y\n\nd,y;z\n")
    read("3.csv", "text,labels\ne,z\n")
    data = read_dataset(["1.csv", "2.csv", "3.csv"])
    assert data.labels == [["x", "y"], ["x"], ["y"], ["y", "z"], ["z"]]
    assert data.rows == [1, 2, 3, 5, 6]
    for name, label in (("4.csv", "x"), ("5.csv", "y")):
        read(name, f"text,queue\none,{label}\ntwo,{label}\n", False)
    assert read_dataset(["4.csv", "5.csv"], need_labels=True).labels == ["x", "x", "y", "y"]


@pytest.mark.parametrize("mark", ".,")
def test_what_may_be_thousands_is_refused_until_a_flag_says(read, mark):
    read("a.csv", table([f"1{mark}200", "950", f"2{mark}500", "NA"]), label_separator="none")
    with pytest.raises(ValueError, match="a.csv: .* could be .* --decimal=point or"):
        read_dataset("a.csv", numeric=True)
    own, other = ("point", "comma") if mark == "." else ("comma", "point")
    assert read_dataset("a.csv", ReadOptions(decimal=own), numeric=True).labels[0] == 1.2
    data = read_dataset("a.csv", trained=Layout(decimal=other), numeric=True)
    assert data.labels == [1200, 950, 2500, None]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.200", "2.5"], [1.2, 2.5]),
        (["1.200", "0.125"], [1.2, 0.125]),
        (["1.200", "2,5"], [1200, 2.5]),
        (["1.200", "1.200.000"], [1200, 1_200_000]),
        (["1,200", "1,20,000.5"], [1200, 120_000.5]),
        (["1 200,5", "1e3"], [1200.5, 1000]),
    ],
)
def test_the_column_shows_its_decimal_mark(cells, values):
    assert read_values(cells).tolist() == values


def test_numbers_that_are_stored_as_numbers_are_not_in_doubt(read):
    read("a.xlsx", workbook(data=[["text", "label"], ["a", 1.234], ["b", 950]]))
    read("a.jsonl", '{"text": "a", "label": 1.234}\n{"text": "b", "label": 950}')
    for name in ("a.xlsx", "a.jsonl"):
        assert read_dataset(name, numeric=True).labels == [1.234, 950]


def test_a_row_of_totals_is_no_document(read):
    read("a.csv", "text,label\na,1.5\nb,2\nTotal,3.5\n")
    with pytest.warns(UserWarning, match="the total of the others"):
        assert read_dataset("a.csv", numeric=True)[:2] == (["a", "b"], [1.5, 2])
    read("a.csv", "text,label\na,1.5\nb,2\nTotal,1\n")
    assert read_dataset("a.csv", numeric=True).labels == [1.5, 2, 1]


def test_the_flag_reaches_covariates(read):
    content = delimited([["text", "pay"], *(["a", f"{i}.200"] for i in range(1, 20)), ["a", ""]])
    data = read("a.csv", content, False, covariate_columns=["pay"], decimal="comma")
    assert read_values(data.covariates["pay"])[:2].tolist() == [1200, 2200]
