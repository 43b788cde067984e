"""What the benchmark runs. In each suite, a case is compared with the C++ case before it."""

from typing import Any, NamedTuple


class Case(NamedTuple):
    name: str
    corpus: str
    system: str
    settings: dict[str, Any]
    cores: int | None = None  # None leaves it every core


def _paper(corpus: str, n_topics: int, c: float, margin: float, variant: str = "full") -> Case:
    settings = {"n_topics": n_topics, "c": c, "margin": margin, "variant": variant}
    return Case(f"{variant}, K={n_topics}", corpus, "medjax", {"preset": "paper", **settings})


def _cpp(corpus: str, n_topics: int, c: float, margin: float, variant: str = "full") -> Case:
    case = _paper(corpus, n_topics, c, margin, variant)
    return case._replace(name=f"C++ {case.name}", system="cpp")


def _one_core(case: Case) -> Case:
    return case._replace(name=f"{case.name}, one core", cores=1)


def _multi_label(corpus: str, n_topics: int, c: float, margin: float) -> list[Case]:
    """The C++ takes the paper's multi-label c and ℓ; ours were chosen on a validation split."""
    return [
        _cpp(corpus, n_topics, 1, 0.1),
        _paper(corpus, n_topics, c, margin),
        Case("defaults", corpus, "medjax", {}),
    ]


_PLAIN: dict[str, Any] = {"calibrate": False, "background": False, "doc_start": 0}


def _synthetic(corpus: str, n_topics: int, n_iter: int) -> Case:
    settings = {
        "variant": "full",
        "n_topics": n_topics,
        "n_iter": n_iter,
        "damp_counts": False,
        "refit": False,
        **_PLAIN,
    }
    return Case(f"full, K={n_topics}, {n_iter} iterations", corpus, "medjax_once", settings)


_NEWS = "20newsgroups"
_SLDA = _PLAIN | {"model": "slda", "n_topics": 100, "label_start": 0.3}

SUITES = {
    _NEWS: [
        _cpp(_NEWS, 200, 3, 10),
        _paper(_NEWS, 200, 3, 10),
        Case("defaults", _NEWS, "medjax", {}),
    ],
    "reuters21578": _multi_label("reuters21578", 200, 16, 2),
    "baseline": [build(_NEWS, 200, 3, 10, "monte_carlo") for build in (_cpp, _paper)]
    + [build("reuters21578", 400, 16, 2, "monte_carlo") for build in (_cpp, _paper)],
    "one_core": [_cpp(_NEWS, 200, 3, 10), _one_core(_paper(_NEWS, 200, 3, 10))],
    "arxiv": _multi_label("arxiv", 400, 16, 2),
    "peers": [
        Case("TF-IDF + LinearSVC", _NEWS, "svm", {}),
        Case("tomotopy sLDA, K=100", _NEWS, "slda", {"n_topics": 100, "n_iter": 20}),
        Case("SLDA, K=100", _NEWS, "medjax", _SLDA),
        Case("SLDA, 6 sweeps", _NEWS, "medjax", _SLDA | {"n_iter": 6}),
        Case("TF-IDF + LinearSVC", "reuters21578", "svm", {}),
    ],
    "topics": [
        build(_NEWS, n_topics, 3, 10) for n_topics in (200, 1000) for build in (_cpp, _paper)
    ],
    "smoke": [
        _cpp("smoke", 10, 3, 10),
        Case("defaults", "smoke", "medjax", {}),
        Case("TF-IDF + LinearSVC", "smoke", "svm", {}),
    ],
    "scale": [
        _synthetic("wiki_tenth", 400, 3),
        _synthetic("rcv1_tenth", 800, 3),
        _synthetic("one_huge_document", 200, 20),
    ],
    "full_scale": [
        _synthetic("wiki", 400, 3),
        _synthetic("rcv1", 800, 3),
        Case("defaults", "thousand_labels", "medjax_once", {}),
    ],
}
