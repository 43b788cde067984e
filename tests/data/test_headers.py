"""No guess at a header drops a row in silence, and rows keep their numbers."""

import warnings

import numpy as np
import pytest

from tests.data.saving import delimited, workbook

pytestmark = pytest.mark.filterwarnings("error")
ANSWERS = [
    f"The wait at counter {chr(97 + i % 26) * (1 + i // 26)} was far too long" for i in range(60)
]
LABELLED = [[text, ("pos", "neg")[i % 2]] for i, text in enumerate(ANSWERS)]
FORMS = {
    "a.csv": delimited,
    "a.txt": lambda rows: "".join("".join(row) + "\n" for row in rows),
    "a.xlsx": lambda rows: workbook(data=rows),
}


def one_column(read, name, cells, **options):
    return read(name, FORMS[name]([[cell] if cell else [] for cell in cells]), False, **options)


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("place", [1, 3, 25])
def test_an_answer_that_is_a_columns_name_is_an_answer(read, name, place):
    cells = [*ANSWERS[:place], "Comment", *ANSWERS[place:]]
    with warnings.catch_warnings(action="ignore" if place < 5 else "error"):
        assert one_column(read, name, cells).documents == cells
    assert one_column(read, name, ["Comment", *cells]).documents == cells


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("header", ["text", "Answers", "Customer feedback", "reviewText", "Q7"])
def test_the_header_of_one_column_is_no_document(read, name, header):
    assert one_column(read, name, [header, *ANSWERS]).documents == ANSWERS
    with pytest.warns(UserWarning, match="line 1: 'Spring survey' is left out"):
        assert one_column(read, name, ["Spring survey", "", header, *ANSWERS]).documents == ANSWERS


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("first", ["Great", "No comment", "What did you think of your visit?"])
def test_a_doubtful_first_row_is_kept_and_a_flag_settles_it(read, name, first):
    cells = [first, *ANSWERS]
    with pytest.warns(UserWarning, match="is read as a document; .* --header=1"):
        assert one_column(read, name, cells).documents == cells
    assert one_column(read, name, cells, header="1").documents == ANSWERS
    assert one_column(read, name, cells, header="none").documents == cells


@pytest.mark.parametrize("name", FORMS)
def test_empty_rows_keep_their_numbers(read, name):
    a, b, c = ANSWERS[:3]
    for top in ([], ["text"]):
        data = one_column(read, name, [*top, "", a, b, "", "", c])
        assert (data.documents, list(data.rows)) == ([a, b, c], [2, 3, 6])


def test_a_cell_of_several_lines_is_one_row(read):
    assert list(read("a.csv", 'text,label\n"a\n\nb",x\n,\nc,y\n').rows) == [1, 3]


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        (["Great", "POS"], LABELLED),
        (["Great!", "rare"], LABELLED),
        (["Great", "4.5"], [[text, f"{i}.25"] for i, text in enumerate(ANSWERS)]),
        (["t-100", "Great"], [[f"t-{i}", text] for i, text in enumerate(ANSWERS)]),
        (["2024-05-01", "Comment"], [[f"2023-01-{i:02}", text] for i, text in enumerate(ANSWERS)]),
        (["Great"], LABELLED),
        (["Great", ""], LABELLED),
    ],
)
def test_a_short_first_row_with_no_header_is_kept(read, first, rest):
    with warnings.catch_warnings(record=True, action="always") as said:
        data = read("a.csv", delimited([first, *rest]), False)
    assert ["too few cells" in str(x.message) for x in said] == [True] * (len(first) == 1)
    assert data.documents[1:] == ANSWERS
    assert data.documents[0] in first


@pytest.mark.parametrize("odd", [["Comment", "pos"], ["Comment", "review"], ["Text", "topic"]])
def test_a_later_row_of_known_names_takes_no_rows_with_it(read, odd):
    rows = [*LABELLED[:25], odd, *LABELLED[25:], ["One more about it", odd[1]]]
    assert read("a.csv", delimited(rows)).documents == [text for text, _ in rows]


def test_a_label_or_a_line_of_prose_that_is_a_name_makes_no_header(read):
    rows = [[ANSWERS[0], "question"], [ANSWERS[1], "praise"]]
    assert read("a.csv", delimited(rows), False).documents == ANSWERS[:2]
    lines = [*ANSWERS[:3], "Subject:\tparking", *ANSWERS[3:]]
    assert read("a.txt", "\n".join(lines), False).documents == lines


def test_one_column_beside_pandas_index(read):
    for name in ("text", "Avis du jour"):
        content = delimited([["", name], *enumerate(ANSWERS)])
        assert read("a.csv", content, False).documents == ANSWERS


def test_a_header_that_was_sorted_into_the_rows(read):
    data = read("a.csv", delimited([*LABELLED[:25], ["text", "label"], *LABELLED[25:]]))
    assert (data.documents, data.layout.text_columns) == (ANSWERS, ["text"])


def test_a_header_that_is_guessed_is_quoted(read):
    content = delimited([["Avis du jour", "Rayon"], *LABELLED])
    with pytest.warns(UserWarning, match="'Avis du jour, Rayon' is taken for the header"):
        assert read("a.csv", content).documents == ANSWERS
    assert read("a.csv", content, label_column="rayon").documents == ANSWERS
    assert len(read("a.csv", content, header="none").documents) == 61


@pytest.mark.parametrize("seed", range(40))
def test_a_row_is_left_out_only_with_a_warning_or_as_the_top_row(read, seed):
    rng = np.random.default_rng(seed)
    pool = [*ANSWERS[:3], "Comment", "text", "label", "ok", "Fine", "7", "topic"]
    rows = rng.choice(pool, (rng.integers(2, 40), rng.integers(1, 4))).tolist()
    with warnings.catch_warnings(record=True, action="always") as said:
        data = read("a.csv", delimited(rows), False, text_column=["1"], label_separator="none")
    lost = len(rows) - len(data.documents)
    assert said or not lost or any(note.startswith("header on line") for note in data.source)
    assert said or lost <= 1 or any("repeats" in note for note in data.source)
