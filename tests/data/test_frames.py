"""A DataFrame's columns are known by their names."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import medjax
from medjax.data.labels.classes import LabelCodec
from tests.synthetic import SETTINGS


def test_counts_are_matched_by_name_and_keep_their_columns(planted, tmp_path):
    frame = pd.DataFrame(sparse.csr_array(planted.counts).toarray(), columns=planted.words)
    frame.insert(0, "never", 0)
    medjax.MedLDA(**SETTINGS).fit(frame, planted.labels).save(tmp_path)
    model = medjax.load(tmp_path)
    assert model.vocabulary_.words == list(frame.columns)
    expected, turned = model.transform(frame.to_numpy()), frame.iloc[:, ::-1]
    others = [turned.astype("Int64"), turned.astype(pd.SparseDtype(int, 0))]
    for x in (turned, *others, turned.assign(new=1, never=2), turned.drop(columns="never")):
        np.testing.assert_array_equal(model.transform(x), expected)
    with pytest.warns(UserWarning, match="no column for 1 of the model's words, such as 'mast1'"):
        model.predict(frame.rename(columns={"mast1": "Mast1"}))
    with pytest.raises(ValueError, match="none of these columns, such as 'x_never'"):
        model.predict(frame.add_prefix("x_"))
    with pytest.raises(ValueError, match="2 columns are called 'never'"):
        model.predict(frame[["never", "never"]])


def test_numbered_columns_are_matched_too():
    frame = pd.DataFrame([[1, 2, 3], [4, 0, 6]])
    for trained in (frame, frame[[1, 2, 0]]):
        data = medjax.LDA().prepare(trained)
        for x in (frame, frame[[2, 0, 1]]):
            assert (data.vocabulary.count(x).counts != data.counts).nnz == 0


def test_a_matrix_of_labels_is_matched_by_name():
    y = pd.DataFrame({"rude": [1, 0, 1], "long": [0, 1, 1]})
    codec, signs = LabelCodec.learn(y)
    assert codec.classes.tolist() == ["rude", "long"]
    for same in (y, y[["long", "rude"]], y.to_numpy()):
        assert codec.compare(same, signs).scores()["micro_f1"] == 1
    with pytest.raises(ValueError, match="not the model's labels"):
        codec.compare(y.add_prefix("is_"), signs)
