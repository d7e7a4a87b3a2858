import pytest
from fsspec.implementations.local import LocalFileSystem

from wvcore.analysis.evaluation.settings import EvaluationSettings
from wvcore.core import Location, UserError, without_secrets
from wvcore.core.section import validate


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


@pytest.mark.parametrize(
    "user", ["me:open sesame", "me:12 34", "me: lead", "me:p@ss word", "me:a/b c", "a@b.org:it's so"]
)
def test_a_password_with_a_space_is_never_shown(user):
    url = f"sftp://{user}@host/my file"
    assert str(Location.of(url)) == without_secrets(url) == "sftp://host/my file"
    assert without_secrets(f"No {url} (ask ops@example.com)") == "No sftp://host/my file (ask ops@example.com)"
    with pytest.raises(UserError, match=r"""^holdout is .sftp://host., but"""):
        validate(EvaluationSettings, {"holdout": f"sftp://{user}@host"})


def test_a_query_is_hidden_after_a_space_in_the_path():
    assert str(Location.of("https://host/my file?sig=a b")) == "https://host/my file"


@pytest.mark.parametrize(
    "message",
    [
        "Cannot open s3://bucket: access is denied to me@example.com",
        "http://host:8080 is down. Is it yours? Write to ops@example.com",
        "Tried spark://host:7077, then 'hdfs://host:8020/a b@c' as me@example.com",
        "http://host:80 does not serve /home/me@work/a",
    ],
)
def test_a_message_without_credentials_is_left_as_it_is(message):
    assert without_secrets(message) == message


def test_a_driver_that_quotes_the_password_without_the_scheme(monkeypatch):
    def fail(store, path):
        raise ValueError(f"Invalid bucket {path.rpartition('/')[2]}")

    monkeypatch.setattr(LocalFileSystem, "info", fail)
    with pytest.raises(OSError, match="Invalid bucket bucket: 'local://bucket'"):
        Location.of("local://me:open sesame@bucket").exists()
