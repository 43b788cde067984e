"""Read the paper's corpora as their makers distribute them. Any file may be gzipped."""

import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scipy import sparse

from medjax.data.dataset import ReadOptions
from medjax.data.files import count_files, read_dataset
from medjax.data.files.decoding import read_lines, read_text
from medjax.data.text.counting import Stream

type Labelled = tuple[sparse.csr_array, list[Any]]


def read_matlab(folder: Path) -> tuple[Labelled, Labelled]:
    """20news-bydate-matlab: train.data and test.data hold triples, and the .label files classes."""
    parts = ("train", "test")
    triples = [count_files.read_triples(read_text(_file(folder, f"{p}.data"))[0]) for p in parts]
    labels = [read_lines(_file(folder, f"{part}.label")) for part in parts]
    n_words = max(part[:, 1].max() for part in triples)
    train, test = (
        (count_files.triples_to_counts(entries, (len(classes), n_words)), classes)
        for entries, classes in zip(triples, labels, strict=True)
    )
    return train, test


def read_rcv1(folder: Path) -> Labelled:
    """RCV1-v2: every lyrl2004_tokens_*.dat, with rcv1-v2.topics.qrels, of `category id 1` lines."""
    categories = defaultdict(list)
    for line in read_lines(_file(folder, "rcv1-v2.topics.qrels")):
        category, document, _ = line.split()
        categories[document].append(category)
    names = {path.name.removesuffix(".gz") for path in folder.glob("lyrl2004_tokens_*.dat*")}
    if not names:
        raise FileNotFoundError(f"{folder} holds no lyrl2004_tokens_*.dat file")
    labels = []

    def documents() -> Iterator[list[str]]:
        for name in sorted(names):
            for document, tokens in _token_records(_file(folder, name)):
                labels.append(categories[document])
                yield tokens

    return Stream.of(documents()).counts().counts, labels


def read_lshtc(path: Path, n_labels: int) -> Labelled:
    """LSHTC's training file, cut to the commonest labels and the documents that have one."""
    data = read_dataset(path, ReadOptions(format="libsvm"), need_labels=True)
    rows = [row if isinstance(row, list) else [row] for row in data.labels]
    kept = dict(Counter(label for row in rows for label in row if label).most_common(n_labels))
    labels = [[label for label in row if label in kept] for row in rows]
    docs = [doc for doc, row in enumerate(labels) if row]
    return data.documents.counts[docs], [labels[doc] for doc in docs]


def _token_records(path: Path) -> Iterator[tuple[str, list[str]]]:
    """A record is `.I id`, then `.W`, then lines of stemmed words."""
    document = None
    tokens: list[str] = []
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="latin-1") as lines:
        for line in lines:
            if line.startswith(".I "):
                if document:
                    yield document, tokens
                document, tokens = line.split()[1], []
            elif not line.startswith(".W"):
                tokens += line.split()
    if document:
        yield document, tokens


def _file(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).exists() else folder / f"{name}.gz"
