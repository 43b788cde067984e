"""Training again from an earlier model."""

import numpy as np
import pytest

import medjax
from tests.synthetic import SETTINGS, planted_corpus

LATER = planted_corpus(seed=2)
SAME_K = medjax.MedLDA(**SETTINGS, random_state=5)


def subjects(model):
    """The stem of each topic's top word."""
    return [words[0][:-1] for words in model.top_words(1, distinctive=False)]


def test_new_rows_alone_add_to_the_old_model(text_model, planted):
    texts = [text.replace("mast0", "jib") for text in LATER.texts]
    old = text_model.rename({2: "mine"}).merge([4, 6])
    model = SAME_K.copy_with().fit(texts, LATER.labels, start=old)
    assert model.topic_names_ == old.topic_names_
    assert model.fitted_.groups == old.fitted_.groups
    assert model.predict(["jib", "mast0", "rain3"]).tolist() == ["sailing", "sailing", "weather"]
    assert model.word_topic_counts_.sum() == planted.counts.sum() + LATER.counts.sum()
    assert model.trained_on(planted.texts[::3]).all()


@pytest.mark.slow
def test_a_new_class_gets_new_topics_after_the_old_ones(planted, tmp_path):
    def with_filler(texts):
        return [f"{text} hello regards" for text in texts]

    old = medjax.MedLDA().fit(with_filler(planted.texts), planted.labels).rename({0: "mine"})
    assert old.settings_.background
    golf = [text.replace("pan", "tee") for text in LATER.texts[::3]]
    x, y = with_filler(planted.texts + golf), planted.labels + ["golf"] * 50
    medjax.MedLDA(random_state=3).fit(x, y, start=old).save(tmp_path)
    model, n_old = medjax.load(tmp_path), old.settings_.n_topics
    assert model.topic_names_[:n_old] == old.topic_names_
    assert model.fitted_.background == n_old - 1
    assert "tee" in subjects(model)[n_old:]
    assert "tee" not in subjects(model)[:n_old]
    assert model.score(x, y) == 1


def test_a_fold_never_starts_from_a_model_that_saw_its_rows(text_model, planted):
    for corpus, may_start in ((planted, False), (LATER, True)):
        data = SAME_K.prepare(corpus.texts, corpus.labels, start=text_model)
        assert bool(SAME_K.family.fold(SAME_K, data, np.arange(100)).start) == may_start


def test_what_would_lose_part_of_the_old_model_is_refused(text_model, planted):
    with pytest.raises(ValueError, match="n_topics must be at least"):
        medjax.MedLDA(n_topics=7).fit(planted.texts, planted.labels, start=text_model)
    with pytest.raises(ValueError, match="no row has 'weather'"):
        SAME_K.fit(LATER.texts[:2], LATER.labels[:2], start=text_model)
    with pytest.raises(ValueError, match="is a medlda, and not a lda"):
        medjax.LDA().fit(planted.texts, start=text_model)
    with pytest.raises(TypeError, match="medjax.load"):
        SAME_K.fit(planted.texts, planted.labels, start="model")


def test_a_checkpoint_resumes_only_with_its_start(text_model, tmp_path):
    arguments = LATER.texts, LATER.labels, medjax.Checkpoint(tmp_path, resume=True)
    first, second = (SAME_K.copy_with().fit(*arguments, start=text_model) for _ in range(2))
    np.testing.assert_array_equal(first.topic_word_, second.topic_word_)
    with pytest.raises(ValueError, match="start="):
        SAME_K.copy_with().fit(*arguments)
