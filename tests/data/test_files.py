"""The reader: every format, as people really save it."""

import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from medjax.data.files import decoding, read_dataset
from medjax.data.labels.cells import read_labels
from medjax.data.labels.summary import count_labels
from tests.data.saving import delimited, workbook

ROWS = [
    ["a1", 'Le café était très bon; "déjà vu", naïve', "NA"],
    ["a2", "two lines,\nand a second sentence here", "007"],
    ["a3", "a row without any label at all", ""],
    ["a4", "Über die Straße | größer als gedacht", "None"],
    ["a5", "the same label as the first row has", "NA"],
]
HEADER = ["id", "text", "label"]


CSV = delimited([HEADER, *ROWS])
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
FRAME = pd.DataFrame(OBJECTS)
SAME = {
    "clean.csv": CSV,
    "semicolons.CSV": delimited([HEADER, *ROWS], delimiter=";"),
    "pipes.csv": delimited([HEADER, *ROWS], delimiter="|", quoting=csv.QUOTE_ALL),
    "tabs.tsv": delimited([HEADER, *ROWS], delimiter="\t"),
    "unicode_text.txt": delimited([HEADER, *ROWS], delimiter="\t").encode("utf-16"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "old_mac.csv": CSV.replace("\r\n", "\r"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "headers.csv": delimited([[" ID", "Text ", "LABEL"], *ROWS]),
    "other_names.csv": delimited([["id", "Avis du client", "Rayon"], *ROWS]),
    "title.csv": "sep=,\nReview\nExported, 2024\n,,\n" + CSV,
    "empty_rows.csv": delimited([HEADER, [], *ROWS[:2], ["", " ", ""], *ROWS[2:], []]),
    "trailing.csv": delimited([[*row, ""] for row in (HEADER, *ROWS)]),
    "joined.csv": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "hint.csv": "sep=;\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "odd_hint.csv": '"sep=^"\n' + delimited([HEADER, *ROWS], delimiter="^"),
    "apostrophes.csv": delimited([HEADER, *ROWS], quotechar="'"),
    "all_apostrophes.csv": delimited([HEADER, *ROWS], quotechar="'", quoting=csv.QUOTE_ALL),
    "spark.csv": delimited([HEADER, *ROWS], doublequote=False, escapechar="\\"),
    "no_ending": delimited([HEADER, *ROWS], delimiter="\t"),
    "commas.txt": CSV,
    "objects.txt": JSONL,
    "wide.csv": CSV.encode("utf-16-le"),
    "pandas.csv": FRAME.to_csv(),
    "book.xlsx": workbook(notes=[["Read me"]], data=[["Survey"], [], HEADER, *ROWS]),
    "table.parquet": FRAME.to_parquet(),
    "clean.jsonl": JSONL,
    "windows.jsonl": JSONL.replace("\n", "\r\n\r\n").replace('"text"', '"Text "').encode("cp1252"),
    "array.json": json.dumps(OBJECTS, indent=2),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_a_table_reads_the_same(read, name):
    ids, texts, labels = map(list, zip(*ROWS, strict=True))
    assert read(name, SAME[name])[:3] == (texts, [label or None for label in labels], ids)


def test_it_says_how_it_read_the_file(read):
    data = read("a.csv", ("Title\n" + SAME["semicolons.CSV"]).encode("cp1252"))
    assert "; ".join(data.source) == (
        "csv; cp1252; separator ';'; header on line 2; text from 'text'; labels from 'label'; "
        "ids from 'id'"
    )


def test_chinese_in_its_own_encoding(read):
    text = "这家酒店的房间很干净，服务也不错"
    assert read("a.csv", f"内容,类别\n{text},酒店\n".encode("gb18030"))[:2] == ([text], ["酒店"])


def test_one_column_is_never_split(read):
    texts = ["Well, it is; fine", "Yes, so", "No, not"]
    for content in ("\n".join(["Text", *texts]), delimited([["text"], *zip(texts, strict=True)])):
        assert read("a.csv", content, need_labels=False).documents == texts


def test_a_file_with_no_header_keeps_its_first_row(read):
    rows = [
        ["review", '"Quoted words open this'],
        ["spam", 'and these close it"'],
        ["review", "ok"],
    ]
    data = read("a.tsv", "".join("\t".join(row) + "\n" for row in rows), text_column=["2"])
    assert list(map(list, zip(data.labels, data.documents, strict=True))) == rows


def test_columns_can_be_named_and_joined_and_cells_very_long(read):
    content = delimited([["Head line", "body", "label", "kind"], ["Hi", "x " * 500_000, "a", "b"]])
    data = read("a.csv", content, text_column=["head_line", "2"], label_column="KIND")
    assert data[:2] == (["Hi\n" + "x " * 500_000], ["b"])


def test_numbers_in_a_workbook_or_json_stay_as_typed(read):
    assert read("a.xlsx", workbook(data=[HEADER, [1, "a", 7], [2, "b", 2.5]]))[1:3] == (
        ["7", "2.5"],
        ["1", "2"],
    )
    assert read("a.jsonl", '{"text": "a", "label": 1.10}').labels == ["1.10"]


def test_a_folder_for_each_class(tmp_path):
    files = {"NA/1.txt": "café", "007/deep/2": "two", "loose.txt": "three", "NA/.DS_Store": "\0"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert read_dataset(tmp_path)[:3] == (
        ["two", "café", "three"],
        ["007", "NA", None],
        ["007/deep/2", "NA/1.txt", "loose.txt"],
    )


def test_a_document_a_line(read, tmp_path):
    content = "text, of one\n\nanother\tone\n\n"
    assert read("a.txt", content, False).documents == ["text, of one", "another\tone"]
    (tmp_path / "labels").write_text("x\n\ny\n")
    assert read("a.txt", content, labels_file="labels")[:2] == (
        ["text, of one", "", "another\tone"],
        ["x", None, "y"],
    )


def test_formats_of_counts(read, tmp_path):
    counts = [[2, 0, 1], [0, 0, 0], [0, 4, 0]]
    matrix = io.BytesIO()
    sparse.save_npz(matrix, sparse.coo_array(counts))
    (tmp_path / "vocab.a.txt").write_text("ant\nbee\ncat\n")
    files = {
        "docword.a.txt.gz": gzip.compress(b"3\n3\n3\n1 1 2\n1 3 1\n3 2 4\n"),
        "a.svm": "+1 1:2 3:1.0 # a comment\n-1\n007 2:4\n",
        "a.npz": matrix.getvalue(),
    }
    for name, content in files.items():
        words = None if name.startswith("docword") else "vocab.a.txt"
        found = read(name, content, False, vocabulary_file=words).documents
        assert (found.counts.toarray().tolist(), found.words) == (counts, ["ant", "bee", "cat"])
    assert read("a.svm", files["a.svm"]).labels == ["+1", "-1", "007"]
    several = read("a.svm", "545, 32 8:1 18:2\n 8:3\n7,32 99999999999:1\n")
    assert several.labels == [["545", "32"], [], ["7", "32"]]
    assert several.documents.words == ["8", "18", "99999999999"]


COMBINED = ["a;b", "a", "b; c", "c", ""]
SPLIT = [["a", "b"], ["a"], ["b", "c"], ["c"], None]


@pytest.mark.parametrize(
    ("cells", "how", "labels"),
    [
        (COMBINED, {"separator": ";"}, SPLIT),
        (COMBINED, {"plural": True}, SPLIT),
        (COMBINED, {"classes": ["a", "b", "c"]}, SPLIT),
        (COMBINED[:4], {"separator": "none"}, COMBINED[:4]),
        (["['a', 'b']", '["a"]', "[]", ""], {}, [["a", "b"], ["a"], [], None]),
        (["Food, drink", "Home|Garden", "Home|Bath"], {"plural": True}, None),
    ],
)
def test_several_labels_in_a_cell(cells, how, labels):
    assert read_labels(cells, **how)[0] == (labels or cells)


def test_labels_that_are_not_classes_get_a_message():
    pairs = [f"{a} {b}" for a in range(15) for b in range(15)]
    for cells in (COMBINED, pairs):
        with pytest.raises(ValueError, match="look like combinations of .*--label_separator"):
            read_labels(cells)
    with pytest.raises(ValueError, match="not classes"):
        count_labels(pairs)


BAD = {
    "empty.csv": (b"\n", "no documents"),
    "header.csv": ("text,label\n", "no documents"),
    "wide.csv": (CSV + "a6,one, two,x\n", "line 8: 4 cells where line 1 has 3"),
    "short.csv": (CSV + "a6,cut off\n", "line 8: 2 cells"),
    "open.csv": (CSV + 'a6,"cut off\na7,b,c\n', "line 8: a quoted cell"),
    "vague.csv": ("one,two\nabc,def\nghi,jkl\n", "--text_column .* 1: 'one', 2: 'two'"),
    "two.csv": ("text,class,topic\na,b,c\n", "2 columns could be meant; give --label_column"),
    "unlabelled.csv": ("text,label\na,\n", "no labels"),
    "cut.jsonl": (JSONL + '{"text": "a', "line 6: not a JSON object"),
    "lacking.jsonl": (JSONL + '{"label": "a"}', "line 6: there is no 'text'"),
    "nested.jsonl": ('{"text": "a", "label": {}}', "line 1: 'label' holds neither"),
    "cut.jsonl.gz": (gzip.compress(JSONL.encode())[:-9], "not a whole gzip file"),
    "renamed.csv": (SAME["book.xlsx"], "--format"),
    "cut.xlsx": (SAME["book.xlsx"][:-50], "not a readable workbook"),
    "sheets.xlsx": (workbook(a=[HEADER, *ROWS], b=[HEADER, *ROWS]), "--sheet"),
    "cut.parquet": (SAME["table.parquet"][:-9], "not a readable Parquet"),
    "unknown.doc": ("text", "give --format"),
    "broken.svm": ("1 1:1\n1 2:1 3\n", "line 2: not LIBSVM"),
    "weights.svm": ("1 1:0.5\n", "TF-IDF"),
    "docword.cut.txt": ("1\n2\n2\n1 1 1\n", "promises 2 entries but holds 1"),
    "docword.line.txt": ("1\n2\n2\n1 1 1\n1 x 1\n", "line 5: not three whole numbers"),
    "docword.zero.txt": ("1\n2\n1\n0 1 1\n", "numbered 1 to 1"),
    "docword.huge.txt": ("99999999999\n2\n1\n1 1 1\n", "the limit is"),
    "foreign.npz": (b"text", "save_npz"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, name):
    content, message = BAD[name]
    with pytest.raises(ValueError, match=f"^{name}.*{message}"):
        read(name, content)


def test_a_file_past_the_limit_is_refused_packed_or_not(read, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 1000)
    for name, content in (("a.txt", b"a" * 1001), ("a.txt.gz", gzip.compress(b"a" * 1001))):
        with pytest.raises(ValueError, match="the limit"):
            read(name, content)


@pytest.mark.parametrize("seed", range(20))
def test_random_cells_survive_any_separator(read, seed):
    rng = np.random.default_rng(seed)
    texts = ["w" + "".join(rng.choice(list('ab ,;|\t"\né'), 30)) + "w" for _ in range(10)]
    rows = [[text, "xy"[row % 2]] for row, text in enumerate(texts)]
    content = delimited([["text", "label"], *rows], delimiter=",;\t|"[seed % 4])
    assert read("a.csv", content).documents == texts
