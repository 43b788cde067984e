"""No word is lost, cut or counted under two spellings."""

import unicodedata
from collections import Counter

import numpy as np
import pytest

import medjax
from medjax.data.documents import Vocabulary
from medjax.data.text import stop_words
from medjax.data.text.cleaning import fold
from medjax.data.text.tokenizer import Tokenizer

FLAG = "🏴" + "".join(chr(0xE0000 + ord(x)) for x in "gbsct\x7f")


def words(text, **rules):
    vocabulary, (counts, *_) = Vocabulary.learn(
        [text], Tokenizer(**{"stop_words": frozenset()} | rules)
    )
    return Counter(dict(zip(vocabulary.words, counts.toarray()[0].tolist(), strict=True)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("lamp ❤️bright 1️⃣first it´s Acme™", "lamp ❤ bright first it acme"),
        ("👍🏽👍 👩‍👧 🇫🇷🇩🇪 " + FLAG, "👍 👍 👩‍👧 🇫🇷 🇩🇪 " + FLAG),
        ("if x <y and then z = 3 > 2", "if and then"),
        ("while a <b or cost=3 > price", "while or cost price"),
        ("press <Enter>, vector<int> <REF>kept</REF>", "press enter vector int kept"),
        ("<TD nowrap width=5>cell<o:p></o:p><style>p {color: red}</style>", "cell"),
        ("cuts&notes R&amp;D caf&eacute; caf&#233;&nbsp;x", "cuts notes café café"),
        ("İzmir izmir İZMİR", "izmir izmir izmir"),
        ("IŞIK ışık Işık İyi iyi", "ışık ışık ışık iyi iyi"),
        ("Straße STRASSE ΟΔΟΣ οδος", "strasse strasse οδος οδος"),
        ("kranken\xadhaus kran\u2060kenhaus \u200ekranken\u200dhaus", "krankenhaus " * 3),
        ("one\u200btwo", "one two"),
        ("كَتَبَ كتب كـتـب שָׁלוֹם שלום", "كتب كتب كتب שלום שלום"),
        ("می\u200cخواهم میخواهم за́мок замок", "میخواهم میخواهم замок замок"),
        ("col·lecció п’ять п'ять צה״ל l'été", "col·lecció п'ять п'ять צה״ל été"),
        ("天気", "天気"),
        ("今日の天気予報とコーヒー", "今日 の 天気 予報 と コーヒー"),
        ("這家酒店很乾淨", "這家 酒店 很 乾淨"),
        ("ฉันทำงานวันนี้", "ฉัน ทำงาน วัน นี้"),
        ("ខ្ញុំស្រលាញ់អ្នក", "ខ្ញុំ ស្រលាញ់ អ្នក"),
        ("C++, c#/F# (C++17) Notepad++ A+ 用C++写", "c++ c# f# c++ notepad++ a+ 用 c++ 写"),
        ("a+b one+two #tag item#3 +++", "one two tag item"),
        ("see:https://t.co/Ab3?x=1&y=2, then www.site.org/a and bit.ly/x9", "see then and"),
        ("greathttp://a.b/c [link](ftp://a.b) 看http://t.cn/x9猫", "great link 看 猫"),
        ("awww.cute node.js/react", "awww cute node js react"),
    ],
)
def test_words(text, expected):
    assert words(text) == Counter(expected.split())


def test_an_earlier_model_keeps_its_choices_but_not_its_bugs():
    text = "lamp ❤️bright C++ Straße kranken\xadhaus http://t.co <y and z = 3 > 天気"
    kept = "lamp straße http co 天 気 "
    assert words(text, edition=2) == Counter((kept + "bright krankenhaus and").split())
    assert words(text, edition=1) == Counter((kept + "kranken haus").split())


@pytest.mark.parametrize("seed", range(20))
def test_case_form_and_unseen_characters_change_no_word(seed):
    rng, split = np.random.default_rng(seed), Tokenizer().split
    text = "".join(rng.choice(list("abn't c+# éßΣσяё猫ก😀.-1"), 200))
    hidden = "".join(x + "\xad" * rng.integers(2) for x in text)
    for variant in (text.upper(), unicodedata.normalize("NFD", text), hidden):
        assert split(variant) == split(text)
    plain = text.encode("ascii", "ignore").decode()
    assert split(plain + " é") == [*split(plain), "é"]


def test_the_stop_lists_are_folded_as_text_is():
    assert all(fold(word) == word for each in stop_words.lists().values() for word in each)


def vocabulary(text, **settings):
    return medjax.LDA(**settings).prepare([text]).vocabulary.words


def test_the_users_stop_words_are_cleaned_as_text_is():
    entries = ["We've", " STRASSE ", "Cafe\u0301", "C++"]
    text = "we’ve the Straße café c++ lamp"
    with pytest.warns(UserWarning, match="replaces the built-in lists.*extra_stop_words"):
        assert vocabulary(text, stop_words=entries) == ["lamp", "the"]
    assert vocabulary(text, extra_stop_words=entries) == ["lamp"]
    assert vocabulary("A b", tokenizer=str.split, extra_stop_words=np.array(["A", "c"])) == ["b"]
    with pytest.raises(ValueError, match="extra_stop_words must be a list"):
        vocabulary(text, extra_stop_words="lamp")
