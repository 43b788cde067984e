"""An analyst's table goes in, and comes back whole beside the answers."""

import csv
import datetime
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import medjax
from tests.synthetic import planted_corpus

HEADER = ["Customer ID", "Review ID", "Review", "label", "Stars", "=Note"]
ROWS = [
    ["c1", "007", "mast1 mast2 café 猫", "sailing", "5", "=1+1"],
    ["c1", "008", "", "", "3.5", "<r>x</r>"],
    [""] * 6,
    ["c2", "12345678901234567890", 'pan1, "pan2"\npan3', "cooking", "-1", "https://example.org"],
]
PREDICT = ["predict", "--model_dir=m"]


@pytest.fixture(autouse=True)
def model(run, text_model):
    text_model.rename({1: "billing"}).save("m")


def save(name, rows, **dialect):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return f"--data={name}"


def sheet(name):
    return [list(row) for row in openpyxl.load_workbook(name).active.iter_rows(values_only=True)]


def table(out):
    return list(csv.DictReader(io.StringIO(out)))


def test_a_workbook_has_her_cells_and_then_ours(run):
    data = save("in.csv", [HEADER, *ROWS])
    assert run(*PREDICT, data, "--out=out.XLSX", "--topic_shares")[0] == 0
    header, *rows = sheet("out.XLSX")
    assert header[:8] == [*HEADER, "predicted_label", "score"]
    assert header[-7] == "topic_1: billing"
    assert rows[0][:7] == [*ROWS[0][:4], 5, "=1+1", "sailing"]
    assert [row[5] for row in rows] == [row[5] or None for row in ROWS]
    assert (set(rows[2]), rows[3][1:3]) == ({None}, ROWS[3][1:3])
    assert sum(rows[0][-8:]) == pytest.approx(1, abs=1e-3)
    cells = openpyxl.load_workbook("out.XLSX").active["F"]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert [row["id"] for row in table(run(*PREDICT, data)[1])] == ["007", "008", ROWS[3][1]]
    assert run(*PREDICT, "--data=out.XLSX", "--out=again.xlsx")[0] == 0
    assert "predicted_label 2" in sheet("again.xlsx")[0]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_a_csv_file_opens_in_her_excel(run, separator, mark):
    run(*PREDICT, save("in.csv", [HEADER, *ROWS], delimiter=separator), "--out=out.csv")
    text = Path("out.csv").read_bytes().decode()
    header, *rows = csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=separator)
    assert (text[0], header[5], rows[0][5]) == ("\ufeff", "'=Note", "'=1+1")
    assert [row[:5] for row in rows] == [row[:5] for row in ROWS]
    assert mark in rows[0][header.index("score")]


@pytest.mark.parametrize("source", ["xlsx", "parquet"])
def test_typed_cells_keep_their_types(run, source):
    row = {"Text": "mast1", "Day": datetime.date(2025, 3, 4), "N": 7, "Code": "7", "OK": True}
    book = openpyxl.Workbook()
    for cells in (["A title"], [], list(row), list(row.values())):
        book.active.append(cells)
    book.save("in.xlsx")
    parquet.write_table(pa.Table.from_pylist([row]), "in.parquet")
    for suffix in ("xlsx", "parquet", "jsonl"):
        assert run(*PREDICT, f"--data=in.{source}", f"--out=out.{suffix}")[0] == 0
    assert parquet.read_table("out.parquet").select(list(row)).to_pylist() == [row]
    assert sheet("out.xlsx")[1][:5] == ["mast1", datetime.datetime(2025, 3, 4), 7, "7", True]
    assert (
        json.loads(Path("out.jsonl").read_text()).items() >= (row | {"Day": "2025-03-04"}).items()
    )


def test_json_keeps_its_names_and_nesting_and_files_are_joined(run):
    row = {"Text": "mast1", "user_Info": {"age": 3, "tags": ["a"]}, "price": 1.5}
    Path("a.jsonl").write_text(json.dumps(row))
    save("b.csv", [["text", "price", "extra"], ["pan1", "free", "x"]])
    for suffix in ("jsonl", "parquet"):
        assert run(*PREDICT, "--data=a.jsonl", "--data=b.csv", f"--out=out.{suffix}")[0] == 0
    first, second = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert first.items() >= (row | {"extra": None, "predicted_label": "sailing"}).items()
    assert (second["Text"], second["extra"]) == ("pan1", "x")
    assert pd.read_parquet("out.parquet").price.tolist() == ["1.5", "free"]


def test_a_text_too_long_for_a_cell_goes_on_in_further_columns(run):
    text = "mast1 😀 " * 9000
    run(*PREDICT, save("in.csv", [["text"], [text]]), "--out=out.xlsx")
    header, row = sheet("out.xlsx")
    assert header[-2:] == ["text (continued)"] * 2
    assert "".join([row[0], *row[-2:]]) == text


def test_no_file_is_replaced_unasked(run):
    data = save("in.csv", [HEADER, *ROWS])
    assert "being read" in run(*PREDICT, data, "--out=./in.csv", "--overwrite")[2]
    assert "must end in" in run(*PREDICT, data, "--out=out.xls")[2]
    flags = [[], [], ["--overwrite"]]
    assert [run(*PREDICT, data, "--out=out.csv", *more)[0] for more in flags] == [0, 1, 0]


def test_names_go_out_to_a_spreadsheet_and_come_back(run, text_model):
    run("topics", "--model_dir=m", "--out=topics.xlsx")
    book = openpyxl.load_workbook("topics.xlsx")
    book.active["B9"] = "réseau"
    book.save("topics.xlsx")
    edits = ["--names=topics.xlsx", "--merge=3,7", "--drop=0"]
    status, out, err = run("edit", "--model_dir=m", "--out=n", *edits)
    assert (status, out.splitlines()[3].split()) == (0, ["2", "3+7", "réseau"]), err
    assert medjax.load("n").topic_names_[:3] == ["billing", text_model.topic_names_[2], "réseau"]
    assert "réseau" in run("topics", "--model_dir=n")[1]
    assert "already holds" in run("edit", "--model_dir=m", "--out=n", *edits)[2]


@pytest.mark.parametrize(
    "content", ["Name;Topic\nfees;2\n;3", "2,fees", "My names\n\ntopic\tname\ntopic_2\tfees\n"]
)
def test_names_as_people_save_them(run, content):
    Path("names.csv").write_text(content, "utf-16")
    assert run("edit", "--model_dir=m", "--out=n", "--names=names.csv")[0] == 0
    assert medjax.load("n").topic_names_[1:3] == ["billing", "fees"]


def test_questions_from_the_command_line(run):
    fresh = planted_corpus(seed=1)
    labels, days = ["weather", *fresh.labels[1:]], ["13/01/2024", "13/02/2024", "01/03/2024"] * 50
    rows = zip(fresh.texts, labels, days, [1, 2, 3] * 50, strict=True)
    flags = ["--model_dir=m", save("in.csv", [["text", "label", "Date", "Shop"], *rows])]
    [doubt] = table(run("audit", *flags)[1])
    assert (doubt["row"], doubt["label"], doubt["suggested"]) == ("1", "weather", "cooking")
    assert table(run("effects", *flags, "--by=date")[1])[0]["term"] == "Date: per year"
    assert (
        table(run("effects", *flags, "--by=shop", "--categories=shop")[1])[0]["term"]
        == "Shop: 2 vs 1"
    )
    assert table(run("effects", *flags, "--by=date", "--prevalence")[1])[2]["group"] == "2024-03-01"
    typical = table(run("topics", *flags, "--typical=1")[1])[0]
    assert typical["text"] == fresh.texts[int(typical["row"]) - 1]
    assert (
        json.loads(run("assess", *flags, "--by_topic", "--json")[1])["topics"][1]["name"]
        == "billing"
    )
    for kind in ("words", "map", "over_time", "effects", "confusion"):
        assert (
            run("plot", *flags, f"--kind={kind}", "--topics=1", "--by=date", f"--out={kind}.svg")[0]
            == 0
        )
        assert ("sailing" if kind == "confusion" else "billing") in Path(f"{kind}.svg").read_text()


def test_a_new_month_takes_its_settings_from_the_old_model(run):
    later = planted_corpus(seed=2)
    data = save("new.csv", [["text", "label"], *zip(later.texts, later.labels, strict=True)])
    assert run("edit", "--model_dir=m", "--out=m", "--overwrite", "--drop=7")[0] == 0
    status, _, err = run("train", data, "--start=m", "--out=n", "--noholdout")
    assert status == 0, err
    old, new = map(medjax.load, "mn")
    assert (new.topic_names_, new.settings_.margin) == (old.topic_names_, old.settings_.margin)
