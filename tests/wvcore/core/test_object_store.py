"""Locations, credentials and concurrent writers on a real S3 server."""

import json
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest
from planted import Planted
from servers import SECRET, reaching, s3_server

import wvcore
from jobs.spark.credentials import store_environment
from wvcore.core import LocalRunner, Location, without_secrets
from wvcore.run.execution import Run
from wvcore.run.run_file import run_settings


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as environment:
        yield environment


@pytest.fixture
def folder(server, request):
    with reaching(server):
        yield Location(f"s3://bucket/{request.node.name}")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("s3://KEY:se/cr+et@bucket/a", "s3://bucket/a"),
        ("https://me:p@ss@host:81/a@b?sig=x", "https://host:81/a@b"),
        ("https://token@host/a?opaque", "https://host/a"),
        ("Cannot get 'https://host/a?sig=x': 403", "Cannot get 'https://host/a': 403"),
        ("http://host:8080/a@b", None),
        ("s3://bucket/why?.txt.gz", None),
        ("abfs://container@account.example.com/a", None),
        ("/data/a:b@c?d=e", None),
    ],
)
def test_only_credentials_are_hidden(given, shown):
    assert without_secrets(given) == (shown or given)


def test_a_file_appears_whole_or_not_at_all(folder):
    with pytest.raises(ZeroDivisionError), (folder / "half").create() as file:
        file.write(b"x" * 100)
        file.write(b"x" * (1 // 0))
    (folder / "empty").write_bytes(b"")
    assert folder.children() == [folder / "empty"] and (folder / "empty").read_bytes() == b""
    assert (folder / "absent").children() == []
    with pytest.raises(FileNotFoundError, match="s3://bucket/"):
        (folder / "half").read_bytes()


def test_a_name_is_never_taken_for_a_pattern(folder):
    for name in ("a[1]/x", "a1/x", "a1b/x", "b?", "bc"):
        (folder / name).write_bytes(name.encode())
    assert [(folder / name).read_bytes() for name in ("a[1]/x", "b?")] == [b"a[1]/x", b"b?"]
    for name in ("a[1]", "b?", "absent"):
        (folder / name).remove()
    assert [(folder / name).exists() for name in ("a[1]/x", "a1/x", "b?", "bc")] == [False, True, False, True]
    (folder / "a1").remove()
    assert (folder / "a1b/x").exists() and not (folder / "a1/x").exists()


def test_a_wrong_or_missing_key_is_explained(server, folder, tmp_path, wv):
    (tmp_path / "text.txt").write_text("a b\n")
    nowhere = dict.fromkeys(["AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"], str(tmp_path / "none"))
    for keys in ({"AWS_SECRET_ACCESS_KEY": "canary"}, {"AWS_SECRET_ACCESS_KEY": "", "AWS_ACCESS_KEY_ID": ""}):
        with reaching(server | nowhere | keys):
            done = wv("versions", folder.url)
        assert done.status and "credentials" in done.err and "canary" not in done.err


def test_only_the_keys_of_stores_in_use_are_passed_on(folder, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "mine")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "unrelated")
    monkeypatch.setitem(fsspec.config.conf, "gcs", {"token": "unrelated"})
    monkeypatch.setitem(fsspec.config.conf, "s3", {"requester_pays": False})
    environment = store_environment([folder])
    assert environment["AWS_SECRET_ACCESS_KEY"] == SECRET
    assert json.loads(environment["FSSPEC_S3"]) == {"requester_pays": False}
    assert "AWS_PROFILE" not in environment and "unrelated" not in str(environment)


class InProcess(LocalRunner):
    def require_shared(self, written, read=()):
        pass


def test_two_writers_get_a_version_each_and_pruning_keeps_the_promoted_one(folder, tmp_path, wv):
    text = str(Planted(tokens=20_000).write(tmp_path / "text.txt"))

    def run(dim):
        table = {"out": folder.url, "corpus": {"input": text}, "models": {"sgns": {"dim": dim, "epochs": 1}}}
        return Run(run_settings(table), InProcess()).complete().outcomes["sgns"].version

    with ThreadPoolExecutor(2) as pool:
        versions = list(pool.map(run, [8, 12]))
    assert sorted(version.name for version in versions) == ["v0001", "v0002"]
    assert [wvcore.load(version.url).matrix.shape[1] for version in versions] == [8, 12]
    run(8 if versions[0].name == "v0002" else 12)  # pruning keeps the last run's version, and either may have been last
    assert wv("promote", f"{folder}/models/sgns/v0002").status == 0
    assert wv("prune", folder.url, "--keep", "1").status == 0
    assert not (folder / "models/sgns/v0001/manifest.json").exists()
    assert wv("verify", f"{folder}/models/sgns").status == 0
