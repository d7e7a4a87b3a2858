import time
from collections import Counter

import fsspec
import pyarrow as pa
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from wvcore.core import Location, UserError
from wvcore.core.disk_cache import FILES_AHEAD, StorageSettings, disk_cache, open_stored, read_ahead
from wvcore.core.parquet import read_table, write_table


@pytest.fixture
def downloads(monkeypatch):
    counted, get_file = Counter(), MemoryFileSystem.get_file

    def counting(store, remote, local):
        get_file(store, remote, local)
        counted[remote.rpartition("/")[2]] += 1

    monkeypatch.setattr(MemoryFileSystem, "get_file", counting)
    return counted


@pytest.fixture
def files():
    made = [Location(f"memory://cached/{number}") for number in range(12)]
    for number, file in enumerate(made):
        file.write_bytes(bytes([number]) * 1000)
    yield made
    fsspec.filesystem("memory").rm("/cached", recursive=True)


def read(file):
    with open_stored(file) as source:
        return source.read()


def test_what_fits_is_fetched_once_and_gone_afterwards(files, downloads, tmp_path):
    with disk_cache(StorageSettings(cache_folder=str(tmp_path))):
        for _ in range(3):
            read_ahead(files)
            assert [read(file) for file in files] == [file.read_bytes() for file in files]
    assert downloads == {file.name: 1 for file in files}
    assert not list(tmp_path.iterdir())
    files[0].write_bytes(b"new")
    assert read(files[0]) == b"new"


def test_the_next_files_are_fetched_before_they_are_asked_for(files, downloads):
    with disk_cache(StorageSettings()):
        read_ahead(files[::-1])
        read(files[-1])
        for _ in range(3000):
            time.sleep(0.01 * (len(downloads) <= FILES_AHEAD))
    assert set(downloads) == {file.name for file in files[-1 - FILES_AHEAD :]}


@pytest.mark.parametrize("budget", [0, 500, 2500, 7000])
def test_the_budget_holds_and_interleaved_reads_do_not_thrash(files, downloads, tmp_path, budget):
    plan = files * 5
    with disk_cache(StorageSettings(cache_gb=budget / 1e9, cache_folder=str(tmp_path))):
        read_ahead(plan)
        for file in plan:
            assert read(file) == file.read_bytes()
            [folder] = tmp_path.iterdir()
            assert 1000 * len(list(folder.glob("[!.]*"))) <= budget
    assert max(downloads.values(), default=0) == (budget >= 1000)


def test_a_full_disk_costs_only_speed(files, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(MemoryFileSystem, "get_file", full)
    with disk_cache(StorageSettings()):
        assert read(files[1]) == b"\1" * 1000


def test_parquet_goes_through_it_and_faults_name_the_stored_file(files, downloads):
    write_table(files[0], pa.table({"x": [1, 2]}))
    with disk_cache(StorageSettings()):
        assert read_table(files[0]).to_pydict() == read_table(files[0]).to_pydict() == {"x": [1, 2]}
        for bad in (files[1], files[1].parent / "absent"):
            with pytest.raises(UserError, match=f"{bad} is missing or damaged"):
                read_table(bad)
    assert downloads["0"] == 1


def test_damage_names_the_folder_that_holds_the_manifest(tmp_path):
    pack = Location.of(tmp_path)
    for name in ("_manifest.json", "runs/part.parquet"):
        (pack / name).write_bytes(b"{}")
    with pytest.raises(UserError, match=f"delete {pack} and"):
        read_table(pack / "runs/part.parquet")
