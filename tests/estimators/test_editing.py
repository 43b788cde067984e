"""Topics' names and tables, and merging and dropping them."""

import numpy as np
import pytest

import medjax
from medjax.estimators.comparison import Entry, suggest
from medjax.estimators.topic_names import name_topics


def test_automatic_names_are_short_and_all_differ():
    words = [
        ["drive", "drives", "disk", "scsi", "ide"],
        ["disk", "scsi", "drive", "boot"],
        [],
        ["a"],
    ]
    assert name_topics([*words, ["a"], ["b"], ["c"]], [None] * 5 + ["mine"], 6) == [
        "drive, disk, scsi",
        "disk, scsi, drive, boot",
        "empty 2",
        "a",
        "a, 4",
        "mine",
        "background",
    ]


def test_a_name_shows_everywhere_and_changes_nothing_else(text_model, planted):
    topic = text_model.explain(planted.texts[0]).contributions[0].topic
    model = text_model.rename({topic: " <b>ill\n ing"})
    assert model.topic_names_[topic] == model.topic_table().name[topic] == "<b>ill ing"
    assert "<b>ill ing" in str(model.explain(planted.texts[0]))
    assert "&lt;b&gt;ill ing" in model._repr_mimebundle_()["text/html"]
    assert model.rename({topic: None}).topic_names_ == text_model.topic_names_ != model.topic_names_
    np.testing.assert_array_equal(
        model.task_scores(planted.texts), text_model.task_scores(planted.texts)
    )
    assert "n_topics" in model.copy_with()._repr_html_()


def test_an_edit_keeps_the_scores_of_an_average_document(text_model):
    model = text_model.edit(merge=[[6, 1], [2, 3]], drop=[0])
    assert model.fitted_.groups == [[1, 6], [2, 3], [4], [5], [7]]
    before, after = (x.coef_ @ x.topic_table().share for x in (text_model, model))
    np.testing.assert_allclose(after, before, atol=1e-4)
    assert model.merge([0, 4]).drop([1]).fitted_.groups == [[1, 6, 7], [4], [5]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"names": {8: "x"}}, "no topic 8"),
        ({"drop": [-1]}, "no topic -1"),
        ({"merge": [[1, 1]]}, "two topics or more"),
        ({"merge": [[1, 2]], "drop": [2]}, "topic 2 is in two edits"),
        ({"drop": range(8)}, "every topic"),
    ],
)
def test_a_bad_edit_is_refused(text_model, edit, message):
    with pytest.raises(ValueError, match=message):
        text_model.edit(**edit)


def test_the_table_of_topics(planted):
    twin = (planted.topic_word[0] + planted.topic_word[5]) / 2
    model = medjax.from_topic_word([*planted.topic_word, twin], planted.words)
    table = model.topic_table(planted.tokens)
    np.testing.assert_allclose(table.share, model.transform(planted.tokens).mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(table.exclusivity, [2 / 3, 1, 1, 1, 1, 2 / 3, 1 / 3])
    assert table.nearest[[0, 5]].tolist() == [6, 6]
    each = medjax.assess(model, planted.tokens, window=0, by_topic=True)
    np.testing.assert_allclose(each.npmi, table.coherence)
    assert each.c_v.mean() == pytest.approx(medjax.assess(model, planted.tokens)["c_v"])
    assert model.top_words(1, weights=True)[1] == [("mast0", pytest.approx(0.1))]


def test_typical_documents_are_of_their_topic_and_are_no_copies(planted):
    model = medjax.from_topic_word(planted.topic_word, planted.words)
    x = [["pan1"], *[planted.words[:10] * 3] * 4, *planted.tokens]
    table = model.typical_documents(x, n=4)
    rows = table.row[table.topic == 0].tolist()
    assert (len(rows), [row for row in rows if row < 5]) == (4, [1])
    shares = model.transform(x)[table.row]
    assert (shares.argmax(axis=1) == table.topic).all()
    np.testing.assert_array_equal(shares.max(axis=1), table.share)


def test_a_suggestion_weighs_clear_gains_over_noise():
    def entry(n_topics, npmi, exclusivity, perplexity):
        scores = {"npmi": npmi, "exclusivity": exclusivity, "perplexity": perplexity}
        return Entry("lda", n_topics, [scores], None, [])

    found = suggest(
        [entry(12, 0.51, 0.6, 20.0), entry(3, 0.2, 0.99, 30), entry(6, 0.5, 0.98, 20.1)]
    )
    assert found.n_topics == 6
    assert "exclusivity 0.98 (0.99 at 3)" in found.reason
