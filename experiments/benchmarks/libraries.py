"""Other libraries behind one face: counts in; their seconds and their result out.

An older Python runs this file too, for the peers that do not install on ours.
"""

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

type Timed = tuple[float, Any]
OLD_PYTHON = "MEDJAX_OLD_PYTHON"  # names the interpreter that has gensim, bitermplus and TopMost
_CORES = os.cpu_count() or 1


def tokens(counts: sparse.csr_array) -> list[list[str]]:
    """Each column's number is its word."""
    words = np.repeat(counts.indices, counts.data).astype(str)
    return [doc.tolist() for doc in np.split(words, np.cumsum(counts.sum(axis=1))[:-1])]


def timed(function: Callable, *arguments: Any, **keywords: Any) -> Timed:
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def _in_columns(topic_word: Any, words: Iterable[str], counts: sparse.csr_array) -> np.ndarray:
    whole = np.zeros((len(topic_word), counts.shape[1]))
    whole[:, list(map(int, words))] = topic_word
    return whole


def _tomotopy(
    counts: sparse.csr_array,
    n_topics: int,
    n_iter: int,
    correlated: bool = False,
    fixed: bool = False,
) -> Timed:
    import tomotopy

    prior = {"smoothing_alpha" if correlated else "alpha": 10 / n_topics}
    model = (tomotopy.CTModel if correlated else tomotopy.LDAModel)(
        k=n_topics, eta=0.01, seed=1, **prior
    )
    if fixed:
        model.optim_interval = 0
    for words in filter(None, tokens(counts)):
        model.add_doc(words)
    seconds, _ = timed(model.train, n_iter, workers=_CORES)
    topic_word = [model.get_topic_word_dist(topic) for topic in range(n_topics)]
    return seconds, _in_columns(topic_word, model.used_vocabs, counts)


def _topica(model: Any, counts: sparse.csr_array, n_iter: int, **options: Any) -> Timed:
    import topica

    corpus = topica.Corpus.from_documents(list(filter(None, tokens(counts))))
    seconds, _ = timed(model.fit, corpus, iters=n_iter, **options)
    return seconds, _in_columns(model.topic_word, model.vocabulary, counts)


def _topica_lda(counts: sparse.csr_array, n_topics: int, n_iter: int, fixed: bool = False) -> Timed:
    """WarpLDA, its fastest sampler at these K."""
    import topica

    priors: dict[str, Any] = {"optimize_interval": 0} if fixed else {}
    model = topica.LDA(n_topics, alpha_sum=10, sampler="warp", num_threads=_CORES, **priors)
    options = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False}
    return _topica(model, counts, n_iter - 1, check_every=n_iter, **options)


def _topica_btm(counts: sparse.csr_array, n_topics: int, n_iter: int) -> Timed:
    topica = importlib.import_module("topica")  # Its type stubs lack BTM.
    return _topica(topica.BTM(n_topics, num_threads=_CORES), counts, n_iter)


def _topica_ctm(counts: sparse.csr_array, n_topics: int) -> Timed:
    import topica

    return _topica(topica.CTM(n_topics, init="random"), counts, 20, num_threads=_CORES)


def _topica_prodlda(counts: sparse.csr_array, n_topics: int, n_iter: int) -> Timed:
    import topica

    seconds, topic_word = _topica(topica.ProdLDA(n_topics), counts, n_iter)
    return seconds, np.log(topic_word + 1e-300)


def _topmost_prodlda(counts: sparse.csr_array, n_topics: int, n_iter: int) -> Timed:
    topmost, torch = map(importlib.import_module, ("topmost", "torch"))
    torch.manual_seed(0)
    dense = torch.from_numpy(counts.toarray()).float()
    loader = torch.utils.data.DataLoader(dense, batch_size=200, shuffle=True)
    words = list(map(str, range(counts.shape[1])))
    dataset = SimpleNamespace(train_data=dense, train_dataloader=loader, vocab=words)
    model = topmost.ProdLDA(len(words), n_topics)
    trainer = topmost.BasicTrainer(model, dataset, epochs=n_iter)
    return timed(trainer.train)[0], trainer.get_beta()


def topica_dmm(counts: sparse.csr_array, n_topics: int, seed: int) -> Timed:
    import topica

    model = topica.GSDMM(n_topics, seed=seed)
    return _topica(model, counts, 30, progress_interval=30)[0], np.asarray(model.doc_topic)


def _bitermplus(counts: sparse.csr_array, n_topics: int, n_iter: int) -> Timed:
    import bitermplus

    biterms = bitermplus.get_biterms([np.array(doc, np.int32) for doc in tokens(counts) if doc])
    words = np.arange(counts.shape[1]).astype(str)
    model = bitermplus.BTM(
        sparse.csr_matrix(counts), words, T=n_topics, alpha=50 / n_topics, seed=1
    )
    seconds, _ = timed(model.fit, biterms, iterations=n_iter, verbose=False)
    return seconds, model.matrix_topics_words_


def _sklearn_online(counts: sparse.csr_array, n_topics: int, n_iter: int) -> Timed:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        n_topics, learning_method="online", max_iter=n_iter, batch_size=256, random_state=0
    )
    return timed(model.fit, counts[_mixed(counts)])[0], model.components_


def _gensim_online(counts: sparse.csr_array, n_topics: int, n_iter: int) -> Timed:
    from gensim import matutils, models

    corpus = list(matutils.Sparse2Corpus(sparse.csr_matrix(counts[_mixed(counts)]), False))
    names = {column: str(column) for column in range(counts.shape[1])}
    seconds, model = timed(
        models.LdaModel, corpus, n_topics, names, passes=n_iter, eval_every=None, random_state=0
    )
    return seconds, model.get_topics()


def _mixed(counts: sparse.csr_array) -> np.ndarray:
    return np.random.default_rng(0).permutation(counts.shape[0])


def _gensim_coherence(
    texts: list[list[str]], top: list[list[str]], name: str, window: int
) -> Timed:
    from gensim import corpora, models

    options = {"coherence": name, "window_size": window, "processes": _CORES}
    model = models.CoherenceModel(
        topics=top, texts=texts, dictionary=corpora.Dictionary(texts), **options
    )
    return timed(model.get_coherence)


def _tomotopy_coherence(
    texts: list[list[str]], top: list[list[str]], name: str, window: int
) -> Timed:
    import tomotopy

    def score() -> float:
        corpus = tomotopy.utils.Corpus()
        for words in filter(None, texts):
            corpus.add_doc(words)
        scorer = tomotopy.coherence.Coherence(corpus, name, window, targets=set().union(*top))
        return float(np.mean([scorer.get_score(words=words) for words in top]))

    return timed(score)


def _in_old_python(**functions: Callable) -> dict[str, Callable]:
    """These peers, each run in a process of its own; or none, if no interpreter is named."""
    if not os.environ.get(OLD_PYTHON):
        return {}

    def call(function: Callable, *arguments: Any) -> Timed:
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "call")).write_bytes(pickle.dumps((function.__name__, arguments)))
            command = [os.environ[OLD_PYTHON], "-m", "experiments.benchmarks.libraries", str(file)]
            subprocess.run(command, check=True, cwd=Path(__file__).parents[2], stdout=sys.stderr)
            return pickle.loads(file.read_bytes())

    return {name: partial(call, function) for name, function in functions.items()}


LDA: dict[str, Callable] = {"tomotopy": _tomotopy, "topica": _topica_lda}
ONLINE_LDA = {"scikit-learn": _sklearn_online, **_in_old_python(gensim=_gensim_online)}
BTM = {**_in_old_python(bitermplus=_bitermplus), "topica": _topica_btm}
CTM: dict[str, Callable] = {
    "tomotopy": partial(_tomotopy, n_iter=100, correlated=True),
    "topica": _topica_ctm,
}
# These give log weights.
PRODLDA = {**_in_old_python(TopMost=_topmost_prodlda), "topica": _topica_prodlda}
COHERENCE = {**_in_old_python(gensim=_gensim_coherence), "tomotopy": _tomotopy_coherence}

if __name__ == "__main__":
    name, arguments = pickle.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[1]).write_bytes(pickle.dumps(globals()[name](*arguments)))
