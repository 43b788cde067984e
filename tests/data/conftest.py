import pytest

from medjax.data.dataset import ReadOptions
from medjax.data.files import read_dataset


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, content, need_labels=True, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(name, ReadOptions(**options), need_labels)

    return read
