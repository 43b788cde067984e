"""Tokenising, counting and labels."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse

from medjax.arrays.digests import row_hashes
from medjax.corpus import as_counts
from medjax.data.dataset import WordCounts
from medjax.data.documents import Limits, Vocabulary, damp
from medjax.data.labels.classes import LabelCodec
from medjax.data.text.tokenizer import Tokenizer


def counted(text, **rules):
    vocabulary, (counts, *_) = Vocabulary.learn([text], Tokenizer(**rules))
    return dict(zip(vocabulary.words, counts.toarray()[0].tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The Cat's 2 X-rays, in 1984!", ["cat", "rays"]),
        ("It isn't good; it DOESN’T work", ["not", "good", "not", "work"]),
        ('Good<br />film &amp; <a href="x">cast</a> &lt;IBM>', ["good", "film", "cast", "ibm"]),
        ("fine \u2714\ufe0f day", ["fine", "\u2714", "day"]),
        ("cost <budget and time> plan", ["cost", "budget", "time", "plan"]),
        ("Cafe\u0301 CAFÉ ｃａｆé", ["café"] * 3),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我的猫喜欢iPhone手机。", ["猫", "喜欢", "iphone", "手机"]),
    ],
)
def test_tokenizer(text, words):
    assert counted(text) == Counter(words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Der Film ist nicht gut, aber wir haben ihn mit dem Sohn und der Frau auch noch im "
            "Kino gesehen, das war für uns so",
            "film nicht gut sohn frau kino gesehen",
        ),
        (
            "Le film n'est pas bon, mais nous avons vu la fin avec les enfants et une amie de "
            "notre ville, qui était très belle",
            "film pas bon vu fin enfants amie ville belle",
        ),
        ("The men die in the war, and so does a son", "men die war son"),
    ],
)
def test_stop_words_suit_the_language_and_keep_negations(text, words):
    assert counted(text) == Counter(words.split())


def test_the_users_own_rules_for_words():
    assert counted("C++ & C#, the 2", pattern=r"[\w+#]+") == {"c++": 1, "c#": 1, "2": 1}
    assert counted("A/b b/7", function=lambda text: text.split("/")) == {"A": 1, "b b": 1, "7": 1}
    assert counted("the cat", stop_words=frozenset({"cat"})) == {"the": 1}


def test_phrases_are_neighbours_that_meet_often_inside_one_document():
    texts = [f"new york of filler{i} other{i} word{i} more{i} last" for i in range(6)]
    vocabulary, _ = Vocabulary.learn(texts, Tokenizer(phrases=True))
    assert [word for word in vocabulary.words if "_" in word] == ["new_york"]
    found = vocabulary.count(["New York, york new", "new", "york", ""])
    assert found.counts[:, [vocabulary.words.index("new_york")]].sum(axis=1).tolist() == [
        1,
        0,
        0,
        0,
    ]
    assert not found.unseen


def test_named_columns_are_matched_by_word():
    vocabulary, _ = Vocabulary.learn(WordCounts(as_counts([[1, 2]]), ["b", "a"]), Tokenizer())
    found = vocabulary.count(WordCounts(as_counts([[3, 4, 5, 1]]), ["a", "z", "b", "a"]))
    assert (found.counts.toarray().tolist(), found.unseen) == ([[5, 4]], {"z": 4})


def test_row_hashes_are_splitmix64_and_tell_rows_apart():
    hashes = row_hashes(as_counts([[1, 0], [0, 0], [1, 2], [2, 1], [1, 2]]))
    assert hashes[:2].tolist() == [0xE220A8397B1DCDAF, 0]
    assert hashes[2] == hashes[4] != hashes[3]


def test_given_tokens_are_kept_as_they_are():
    vocabulary, (counts, *_) = Vocabulary.learn(
        [["the", "A", "7", "the"], ["New York"]], Tokenizer()
    )
    assert vocabulary.words == ["7", "A", "New York", "the"]
    assert counts.toarray().tolist() == [[1, 1, 0, 2], [0, 0, 1, 0]]
    with pytest.raises(ValueError, match="trained on token lists"):
        vocabulary.count(["New York"])


def test_frequency_limits_prune_text():
    texts = ["common pair rare", "common pair", "common", "common"]
    assert Vocabulary.learn(texts, Tokenizer(), Limits(2, 0.5))[0].words == ["pair"]


def test_a_column_that_training_never_saw_is_unseen():
    vocabulary, _ = Vocabulary.learn([[1, 0, 2], [3, 0, 0]], Tokenizer())
    counted = vocabulary.count(np.array([[1, 3, 0]]))
    assert (counted.counts.toarray().tolist(), counted.unseen_share) == ([[1, 0, 0]], 0.75)


@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, "Negative"), (np.nan, "NaN"), (0.3, "fractional.*TF-IDF"), (2.0**40, "limit")],
)
def test_anything_but_counts_is_refused_by_name(value, message):
    with pytest.raises(ValueError, match=message):
        as_counts([[1, value]])


def test_the_callers_matrix_is_left_alone():
    matrix = sparse.csr_array(([1, 0, 2, 4], [2, 1, 0, 0], [0, 4]), shape=(1, 3))
    assert as_counts(matrix).toarray().tolist() == [[6, 0, 1]]
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 0, 2, 4], [2, 1, 0, 0])


@pytest.mark.parametrize("x", ["one text", ["text", ["tokens"]], [[1, 2], [3]], [b"bytes"], 7])
def test_other_forms_of_x_are_refused(x):
    with pytest.raises(TypeError, match="must be"):
        Vocabulary.learn(x, Tokenizer())


def test_damping():
    counts = np.arange(1, 70)
    np.testing.assert_array_equal(damp(as_counts([counts])).data, np.ceil(np.log2(1 + counts)))


@pytest.mark.parametrize(
    "y",
    [
        ["b", "NA", "007", "b"],
        [10, 2, -1],
        [True, False],
        [1, "1", "x"],
        [["a", "b"], [], ["b"]],
        [[0], [1], [0, 1]],
        [[0, 1, 1], [1, 0, 0]],
    ],
)
def test_labels_come_back_as_they_went_in(y):
    codec, signs = LabelCodec.learn(y)
    decoded = codec.decode(signs)
    assert repr(decoded if isinstance(decoded, list) else decoded.tolist()) == repr(y)


def test_missing_labels_are_masked_but_an_empty_list_is_all_negative():
    assert LabelCodec.learn([1.0, np.nan, 2.0, None])[1].tolist() == [[-1], [0], [1], [0]]
    assert LabelCodec.learn([["a"], None, []])[1].tolist() == [[1], [0], [-1]]


@pytest.mark.parametrize(
    ("y", "message"),
    [(["a", "a"], "two classes"), ([0.5, 1.5], "fractional"), (np.eye(2) * 2, "only 0 and 1")],
)
def test_unusable_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        LabelCodec.learn(y)


def test_a_label_that_training_never_saw_counts_as_missed():
    codec, _ = LabelCodec.learn(["a", "b", "c"])
    truth, predicted, *_ = codec.compare(["a", "z", None], np.eye(3))
    assert (truth == predicted).all(axis=1).tolist() == [True, False]
    with pytest.raises(ValueError, match="none of these labels"):
        codec.compare([0, 1, 2], np.eye(3))


def test_characters_are_counted_only_in_scripts_without_spaces():
    texts = ["猫：鱼 café <b>1号</b>", "plain text"]
    vocabulary, (counts, *_) = Vocabulary.learn(texts, Tokenizer(characters=True))
    pieces = {vocabulary.words[column][1:-1] for column in vocabulary.pieces}
    assert pieces == {"猫", ":", "鱼", "猫:", ":鱼", "1", "号", "1号"}
    assert counts[[1]].sum() == 2
    assert set(vocabulary.count(["鱼狗"]).unseen) <= {"鱼狗", "狗"}


def test_max_words_keeps_those_in_most_documents():
    tokens = [["rare"] * 9 + ["b", "c"], ["a", "b", "c"], ["a", "c"]]
    assert Vocabulary.learn(tokens, Tokenizer(), Limits(max_words=2))[0].words == ["a", "c"]
    vocabulary, (counts, *_) = Vocabulary.learn(
        [[9, 1, 1], [0, 0, 2]], Tokenizer(), Limits(max_words=1)
    )
    assert vocabulary.seen.tolist() == [False, False, True]
    assert counts.toarray().tolist() == [[0, 0, 1], [0, 0, 2]]
