import os
from pathlib import Path

import jax
import pytest

import medjax
from medjax.arrays import compiling
from medjax.cli import main as cli
from tests import synthetic

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_disable_most_optimizations", True)
compiling.MOST_PROGRAMS = 10_000  # Tests take turns over every model.
# For the workers: the compiler frees and takes memory all the time, and fresh pages are slow.
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**30))
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))


def pytest_addoption(parser):
    parser.addoption("--corpora", help="folder of real corpora, for the tests marked `corpus`")


@pytest.fixture(autouse=True, scope="session")
def shared_programs(tmp_path_factory, worker_id):
    """Most of the time goes on compiling, and the workers need many of the same programs."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent
    jax.config.update("jax_compilation_cache_dir", str(folder / "programs"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


@pytest.fixture(autouse=True)
def room_for_programs(request):
    """Each compiled program takes many memory maps, and Linux ends a process that has 65,530."""
    maps = Path("/proc/self/maps")
    counts_compilations = hasattr(request.module, "compilations")
    if maps.exists() and not counts_compilations and maps.read_bytes().count(b"\n") > 30_000:
        jax.clear_caches()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Most tests compile far more than they compute. Those of exact results are `optimised`.

    The two kinds round differently, so this comes before a fixture of any scope.
    """
    name = "jax_disable_most_optimizations"
    is_quick = not any(map(item.get_closest_marker, ("optimised", "corpus")))
    os.environ[name.upper()] = str(is_quick)
    if jax.config.values[name] != is_quick:
        jax.config.update(name, is_quick)
        jax.clear_caches()


@pytest.fixture
def corpora(request):
    folder = request.config.getoption("--corpora")
    if folder is None or not Path(folder).is_dir():
        pytest.skip("needs real corpora: pass --corpora=FOLDER")
    return Path(folder)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in a scratch folder; return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (cli.main(list(arguments)), *capsys.readouterr())


@pytest.fixture(scope="session")
def planted():
    return synthetic.planted_corpus()


@pytest.fixture(scope="session")
def text_model(planted):
    """Shared between tests, which must not change it."""
    return medjax.MedLDA(**synthetic.SETTINGS).fit(planted.texts, planted.labels)


@pytest.fixture
def new_programs(monkeypatch):
    """The names of the programs that a test needs, in any thread, as if none had been compiled."""
    names = []
    monkeypatch.setattr(compiling, "_programs", {})
    monkeypatch.setattr(compiling, "intercept", lambda f, _: names.append(f.__name__) or f)
    return names
