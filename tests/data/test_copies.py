"""Copies and near-copies of documents."""

import numpy as np
import pytest

from medjax.data.documents import Vocabulary
from medjax.data.text.tokenizer import Tokenizer


def copies_in(x):
    return Vocabulary.learn(x, Tokenizer(), with_copies=True)[1].copies


def random_texts(n_docs, length):
    words = np.random.default_rng(length).integers(500, size=(n_docs, length))
    return [" ".join(f"w{word}" for word in row) for row in words]


@pytest.mark.parametrize("length", [4, 60])
@pytest.mark.parametrize("mark", ["Ticket {}: ", "TK{}x ", "#{} "])
def test_a_ticket_number_does_not_hide_a_copy(length, mark):
    texts = [mark.format(row) + text for row, text in enumerate(random_texts(300, length) * 2)]
    np.testing.assert_array_equal(copies_in(texts), np.arange(600) % 300)


def test_nor_do_a_few_changed_words():
    texts = random_texts(300, 60)
    edited = [text.split(maxsplit=2)[2] + " w1 w2" for text in texts]
    assert np.mean(copies_in(texts + edited) == np.arange(600) % 300) > 0.99


def test_empty_documents_and_those_on_one_subject_are_not_copies():
    assert copies_in(["", "", "one", "two", "12 13", "12 13"]).tolist() == [0, 1, 2, 3, 4, 4]
    counts = np.random.default_rng(0).poisson(50, (200, 20))
    np.testing.assert_array_equal(copies_in(counts), np.arange(200))
