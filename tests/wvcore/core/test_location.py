import pytest
from fsspec.implementations.local import LocalFileSystem

from wvcore.core import Location


def test_a_store_with_folders_never_shows_half_a_file(tmp_path, monkeypatch):
    """local:// stands for HDFS and SFTP, where an upload is written in place."""
    file = Location.of(f"local://{tmp_path}/new/folder/LATEST")
    file.write_bytes(b"v0001")

    def cut_short(store, source, target):
        store.pipe_file(target, b"v0")
        raise ConnectionError

    monkeypatch.setattr(LocalFileSystem, "put_file", cut_short)
    with pytest.raises(OSError, match="ConnectionError"):
        file.write_bytes(b"v0002")
    assert file.read_bytes() == b"v0001"


def test_a_fault_of_the_store_is_not_taken_for_absence(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise TimeoutError

    assert not Location.of(f"local://{tmp_path}/missing").exists()
    monkeypatch.setattr(LocalFileSystem, "info", fail)
    with pytest.raises(OSError, match="TimeoutError"):
        Location.of(f"local://{tmp_path}").exists()
