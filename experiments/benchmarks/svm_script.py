"""What an analyst would write in place of `medjax train`. It takes a CSV, and a file to save to."""

import csv
import pickle
import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

if __name__ == "__main__":
    csv.field_size_limit(2**31 - 1)
    with open(sys.argv[1], encoding="utf-8", newline="") as file:
        texts, labels = zip(*list(csv.reader(file))[1:], strict=True)
    model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC()).fit(texts, labels)
    Path(sys.argv[2]).write_bytes(pickle.dumps(model))
