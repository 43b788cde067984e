"""Workbooks, Parquet, files of counts and the other ordinary ways of keeping documents."""

import io
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.datasets import dump_svmlight_file

from medjax.data.dataset import Layout, ReadOptions
from medjax.data.files import read_dataset
from medjax.data.files.vectors import read_vectors
from tests.data.saving import delimited, workbook

TEXTS = [f"a rather long message about the {thing}" for thing in ("lamp", "sofa", "desk", "rug")]
LABELS = ["ham", "ham", "spam", "spam"]
ROWS = list(map(list, zip(TEXTS, LABELS, strict=True)))


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(read, state):
    def hide(book):
        book["old"].sheet_state = state

    content = workbook(hide, old=[["text", "label"], ["stale", "x"]], new=ROWS)
    assert read("a.xlsx", content)[:2] == (TEXTS, LABELS)
    assert read("a.xlsx", content, sheet="Old").documents == ["stale"]


def test_a_hidden_column_is_read_only_by_name_and_hidden_rows_are_told_of(read):
    def hide(book):
        book["data"].column_dimensions["A"].hidden = book["data"].row_dimensions[3].hidden = True

    rows = [["label", "text", "category"], *(["stale", *row] for row in ROWS)]
    content = workbook(hide, data=rows)
    with pytest.warns(UserWarning, match="1 rows that are hidden"):
        found = [read("a.xlsx", content, label_column=name).labels for name in (None, "label")]
    assert found == [LABELS, ["stale"] * 4]


def test_a_merged_label_goes_with_each_of_its_rows(read):
    def merge(book):
        for cells in ("A1:B1", "B3:B4", "B5:B9"):
            book["data"].merge_cells(cells)

    with pytest.warns(UserWarning, match="'Spring' is left out"):
        data = read("a.xlsx", workbook(merge, data=[["Spring"], ["text", "label"], *ROWS]))
    assert data[:2] == (TEXTS, LABELS)


def test_merged_labels_in_an_opendocument_sheet(read):
    def cell(text, rows=1):
        opening = (
            f'<table:table-cell table:number-rows-spanned="{rows}" office:value-type="string">'
        )
        return f"{opening}<text:p>{text}</text:p></table:table-cell>"

    labels = [cell("ham", 2), "<table:covered-table-cell/>", cell("spam"), cell("spam")]
    rows = [cell("text") + cell("label"), *map(str.__add__, map(cell, TEXTS), labels, strict=True)]
    spaces = " ".join(
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"'
        for x in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="data">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert read("a.ods", file.getvalue())[:2] == (TEXTS, LABELS)


@pytest.mark.filterwarnings("ignore:.*taken for the header")
@pytest.mark.parametrize("top", ["v1,v2,,,\n", "v1,v2,Unnamed: 2,Unnamed: 3,Unnamed: 4\n", ""])
def test_text_that_spills_to_the_right_is_joined_again(read, top):
    texts = [*TEXTS[:2], "well,if you say so,then,the bed", "one more,about the chair"]
    lines = [f"{x},{y}" + "," * (3 - y.count(",")) for x, y in zip(LABELS, texts, strict=True)]
    assert read("a.csv", top + "\n".join(lines))[:2] == (texts, LABELS)


def test_a_spill_that_moved_the_label_is_refused_and_an_unnamed_label_is_no_spill(read):
    with pytest.raises(ValueError, match="line 3: it has cells past the last named column"):
        read("a.csv", "text,label,\na,x,\nb,c,y\nd,y,\n")
    content = delimited([["text", ""], *ROWS])
    assert read("a.csv", content, header="1")[:2] == (TEXTS, LABELS)
    assert read("a.csv", content, False).documents == TEXTS


@pytest.mark.parametrize("inner", ["''", "\\'"])
def test_apostrophes_as_quotes(read, inner):
    content = f"text,label\n'it{inner}s good, really',x\nplain,y\n"
    assert read("a.csv", content).documents == ["it's good, really", "plain"]


def test_apostrophes_that_are_no_quotes(read):
    texts = ["'tis the season", "for the dogs'", "and more"]
    assert read("a.csv", "text,label\n" + "".join(f"{x},a\n" for x in texts)).documents == texts


@pytest.mark.parametrize("name", ["SMSCollection", "data.dat", "labelled.txt"])
def test_tabs_with_no_header_and_no_telling_name(read, name):
    assert read(name, delimited([row[::-1] for row in ROWS], delimiter="\t"))[:2] == (TEXTS, LABELS)


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "False"), ("x", "")])
def test_a_column_for_each_label(read, yes, no):
    marks = [[yes, no, no], [yes, yes, no], [no, no, no], [no, yes, yes]]
    rows = [[i, text, *row] for i, (text, row) in enumerate(zip(TEXTS, marks, strict=True))]
    content = delimited([["id", "comment_text", "rude", "long", "odd"], *rows])
    data = read("a.csv", content)
    assert data[:2] == (TEXTS, [["rude"], ["rude", "long"], [], ["long", "odd"]])
    assert read_dataset("a.csv", trained=data.layout).labels == data.labels
    assert read("a.csv", content, label_column="odd,rude").labels[1:] == [["rude"], [], ["odd"]]


def test_one_hot_columns_are_classes_and_other_values_are_refused(read):
    content = "text,a,b\nw,1,0\nx,0,1\ny,,\nz,1,0\n"
    assert read("a.csv", content).labels == ["a", "b", None, "a"]
    with pytest.raises(ValueError, match="line 6: 'b' is neither 0 nor 1"):
        read("a.csv", content + "v,0,2\n", label_column="a,b")


@pytest.mark.parametrize("name", ["a.txt", "cooking.train", "a.ft", "a.csv"])
def test_fasttext(read, name):
    content = "".join(f"__label__{label} {text}\n" for text, label in ROWS)
    assert read(name, content, False)[:2] == (TEXTS, LABELS)
    several = "__label__a __label__b one, two\nthree __label__b\n\nfour\n"
    assert read(name, several)[:2] == (["one, two", "three", "four"], [["a", "b"], ["b"], None])


@pytest.mark.parametrize(("name", "kind"), [("ap.dat", None), ("a.svm", None), ("a", "libsvm")])
def test_ldac_has_no_labels_and_counts_from_zero(read, tmp_path, name, kind):
    (tmp_path / "words").write_text("ant\nbee\ncat\ndog\n")
    data = read(name, "2 1:2 2:1\n0\n1 2:4\n", False, vocabulary_file="words", format=kind)
    assert (data.labels, data.documents.words) == ([None] * 3, ["bee", "cat"])
    assert data.documents.counts.toarray().tolist() == [[2, 1], [0, 0], [0, 4]]


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("unused", [[], [0], [3], [0, 3]])
def test_libsvm_gives_the_right_words_or_asks(read, tmp_path, zero_based, unused):
    words, counts = ["ant", "bee", "cat", "dog"], np.array([[1, 2, 0, 3], [0] * 4, [0, 4, 5, 0]])
    counts[:, unused] = 0
    (tmp_path / "words").write_text("\n".join(words))
    labels = [[1, 1], [0, 0], [0, 1]]
    how = {"zero_based": zero_based, "multilabel": True, "query_id": [7, 7, 8] if unused else None}
    dump_svmlight_file(counts, np.array(labels), file := io.BytesIO(), **how)
    options = {"vocabulary_file": "words"}
    if (0 if zero_based else 3) in unused:
        with pytest.raises(ValueError, match="--first_index=0"):
            read("a.svm", file.getvalue(), **options)
        options["first_index"] = int(not zero_based)
    data = read("a.svm", file.getvalue(), **options)
    used = counts.any(axis=0)
    assert data.documents.words == np.array(words)[used].tolist()
    assert data.documents.counts.toarray().tolist() == counts[:, used].tolist()
    assert data.labels == [["0", "1"], [], ["1"]]
    again = read_dataset("a.svm", ReadOptions(vocabulary_file="words"), trained=data.layout)
    assert again.documents.words == data.documents.words


def test_parquet_columns_that_are_not_used_do_no_harm(tmp_path):
    nanoseconds = pa.array([10**18 + 1] * 2 + [2] * 2, pa.timestamp("ns", "Nowhere/Known"))
    columns = {
        "v1": TEXTS,
        "v2": pa.array(LABELS).dictionary_encode(),
        "when": nanoseconds,
        "never": pa.array([2**58] * 4, pa.timestamp("us")),
        "log": pa.StructArray.from_arrays([nanoseconds], ["at"]),
        "image": [b"\xff" * 500] * 4,
        "embedding": np.arange(400.0).reshape(4, -1).tolist(),
    }
    parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert read_dataset(tmp_path / "a.parquet", need_labels=True)[:2] == (TEXTS, LABELS)


def test_a_folder_of_parts(tmp_path):
    table = pa.table({"text": TEXTS, "label": LABELS})
    parquet.write_to_dataset(table, tmp_path / "by_label", partition_cols=["label"])
    (spark := tmp_path / "spark").mkdir()
    (tables := tmp_path / "tables").mkdir()
    for number, (start, size) in enumerate([(0, 0), (0, 3), (3, 1)]):
        parquet.write_table(
            table.slice(start, size), spark / f"part-0000{number}-c0.snappy.parquet"
        )
        part = [["text", "label"], *ROWS[start:][:size]]
        (tables / f"part-0000{number}.csv").write_text(delimited(part), newline="")
    for name in ("_SUCCESS", ".part-00000.crc"):
        (spark / name).write_bytes(b"")
    for folder in tmp_path.iterdir():
        assert read_dataset(folder, need_labels=True)[:2] == (TEXTS, LABELS)
    parquet.write_table(table, spark / "test.parquet")
    with pytest.raises(ValueError, match="name that file, not its folder"):
        read_dataset(spark)


def test_a_model_reads_the_columns_that_it_was_trained_on(read):
    def again(header, trained):
        read(
            "b.csv",
            delimited([header, [f"{name.lower()}!" for name in header]]),
            False,
            text_column="1",
        )
        return read_dataset("b.csv", ReadOptions(header="1"), trained=trained)

    trained = Layout(["Subject", "Description"], ["Queue"], "Ref", text_was_named=True)
    data = again(["Category", "description", "Queue", "Text", "SUBJECT", "Ref"], trained)
    assert data[:3] == (["subject!\ndescription!"], ["queue!"], ["ref!"])
    for header in (["Subject", "Text"], ["Body", "Owner"]):
        with pytest.raises(ValueError, match="trained on 'Subject' \\+ 'Description'"):
            again(header, trained)
    with pytest.warns(UserWarning, match="'Text' is read in its place"):
        assert again(["id", "Text", "Owner"], trained).documents == ["text!"]


def test_a_place_that_was_only_worked_out_is_not_forced_on_another_file(read):
    trained = read("a.csv", delimited(ROWS)).layout
    assert read_dataset("a.csv", trained=trained).labels == LABELS
    read("b.csv", delimited(enumerate(TEXTS, 1)), False)
    assert read_dataset("b.csv", trained=trained).documents == TEXTS


def test_words_of_vectors_may_hold_other_spaces(tmp_path):
    lines = [
        "\xa0 9 9",
        "new\xa0york 1 2",
        ".\xa0.\xa0. 7 7",
        "a\u2028b 8 8",
        "new 3 4",
        "Straße 5 6",
    ]
    (tmp_path / "a.vec").write_text("\n".join(["6 2", *lines]), encoding="utf-8")
    found = read_vectors(tmp_path / "a.vec", {"new", "new\xa0york", "strasse", "9", "a"})
    expected = {"new\xa0york": [1, 2], "new": [3, 4], "strasse": [5, 6]}
    assert {word: vector.tolist() for word, vector in found.items()} == expected
