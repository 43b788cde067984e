"""Reading word vectors, and aligning them to a vocabulary."""

import gzip

import numpy as np
import pytest

import medjax
from medjax.data.alignment import align
from medjax.data.files.vectors import read_vectors

WORDS = ["the", "At", "at", "NASA", "café"]
ROWS = np.array([[1, 2, 0], [9, 9, 9], [3, -4.5, 1e-5], [0, 1, 0], [32, 10, 13]], np.float32)
TEXT = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, ROWS, strict=True))


def binary(end=b"\n"):
    rows = (
        f"{word} ".encode() + row.tobytes() + end for word, row in zip(WORDS, ROWS, strict=True)
    )
    return b"5 3\n" + b"".join(rows)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", TEXT.encode()),
        ("phrases.txt", TEXT.replace("At ", "at home ").encode()),
        ("fast.vec", f"5 3\n{TEXT}".replace("\n", " \n").encode()),
        (
            "saved.tsv",
            f"Vectors of 2024\n\n{TEXT}".replace(" ", "\t").replace("\n", "\r\n").encode("utf-16"),
        ),
        ("glove.txt.gz", gzip.compress(TEXT.encode("utf-8-sig"))),
        ("w2v.BIN", binary()),
        ("w2v.bin.gz", gzip.compress(binary(b""))),
        ("arrays.npz", None),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_every_form_gives_the_same_vectors_and_exact_case_wins(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content) if content else np.savez(path, words=WORDS, vectors=ROWS)
    found = read_vectors(path, {"at", "nasa", "café", "absent"})
    np.testing.assert_equal(found, dict(zip(["at", "nasa", "café"], ROWS[2:], strict=True)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"the 1 2\nat 3\n", "line 2: not a word and 2 numbers"),
        ("v.txt", b"the 1 2\nof 1 2\nat 3 4 5\n", "line 3: not a word and 2 numbers"),
        ("v.txt", b"the 1 2\nof 1 2\nat 3 nan\n", "'at' is not finite"),
        ("v.txt", b"at x 2\nthe 1 2\nof 1 2\n", "line 1: not a word and 2 numbers"),
        ("v.txt", b"the 1 2\n", "for none of the model's words"),
        ("v.csv", b"at,1,2\n", "spaces or tabs"),
        ("v.txt", b"", "not word vectors"),
        ("v.bin", binary()[:-5], "ends before its 5 words"),
        ("v.bin", TEXT.encode(), "not in word2vec's binary form"),
        ("v.npz", b"nothing", "two plain arrays"),
        ("v.zip", b"PK", "unpack it"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_file_is_refused_by_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_vectors(tmp_path / name, {"at"})


def test_vectors_are_aligned_by_word_and_a_missing_one_comes_from_its_neighbours():
    data = medjax.LDA().prepare([["sun", "hot", "glare"], ["ice", "cold", "ice_cold"], ["sun"] * 4])
    given = {"ice": [0, 2], "sun": [3, 0], "hot": [1, 0], "cold": [0, 1], "other": [7, 7]}
    for source in (given, (list(given), list(given.values()))):
        vectors, coverage = align(source, data.vocabulary, data.counts)
        assert coverage == pytest.approx({"words": 5 / 6, "tokens": 9 / 10})
        cold, glare, hot, ice, ice_cold, sun = vectors
        np.testing.assert_allclose([glare, hot, ice_cold, cold], [sun, sun, ice, ice], atol=1e-6)
        assert [sun @ sun, sun @ ice] == pytest.approx([1, -1])


def test_poor_coverage_is_warned_of_and_what_cannot_be_aligned_is_refused(planted):
    with pytest.warns(UserWarning, match="cover 1.7% of the words"):
        medjax.NTM(word_vectors={"mast1": [1, 2]}).prepare(planted.texts)
    for x, source, message in [
        (planted.counts, {"mast1": [1, 2]}, "no words to look up"),
        (planted.counts, np.ones((59, 2)), "for each of 60 words"),
        (planted.texts, {"mast1": [1, 2], "mast2": [1]}, "of one size"),
    ]:
        with pytest.raises(ValueError, match=message):
            medjax.NTM(word_vectors=source).prepare(x)
