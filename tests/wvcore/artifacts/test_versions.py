import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from wvcore.artifacts import Model, Versions, find_version
from wvcore.artifacts import versions as module
from wvcore.core import Location, UserError
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import VERBATIM


def model(key="k"):
    matrix, text = np.eye(2, dtype=np.float32), TextPipeline(VERBATIM)
    return Model(pa.array(["a", "b"]), np.array([2, 1]), matrix, text, manifest={"keys": {"train": key}})


@pytest.fixture(params=["disk", "store"])
def versions(request, tmp_path):
    return Versions(Location.of(tmp_path if request.param == "disk" else f"memory://{uuid.uuid4().hex}") / "m")


def test_writers_at_once_get_different_numbers(versions):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: versions.publish(model()).name, range(8)))
    assert sorted(made) == [version.name for version in versions.all()] == [f"v{n:04d}" for n in range(1, 9)]


def test_a_version_is_unseen_until_it_is_whole(versions):
    seen = []
    version = versions.publish(
        model(), lambda *_: seen.extend([versions.all(), versions.newest_with("train", "k"), versions.abandoned()])
    )
    assert seen == [[], None, []]
    assert versions.newest_with("train", "k") == version


def test_a_number_is_not_used_again_after_a_failure_or_a_removal(versions):
    versions.remove(versions.publish(model()))
    with pytest.raises(ZeroDivisionError):
        versions.publish(model(), lambda *_: 1 / 0)
    assert versions.all() == versions.abandoned() == []
    assert versions.newest_with("train", "k") is None
    assert versions.publish(model()).name == "v0003"


def test_finding_a_key_reads_one_manifest(versions, monkeypatch):
    made = [versions.publish(model(key)) for key in "abacdefg"]
    read, real = [], module.read_manifest
    monkeypatch.setattr(module, "read_manifest", lambda version: read.append(version) or real(version))
    assert versions.newest_with("train", "a") == made[2]
    assert versions.newest_with("train", "z") is None
    assert read == [made[2]]


@pytest.mark.parametrize("line", [b"v0001", b"v0001\r\n", b"\xef\xbb\xbfv0001 \n"])
def test_latest_may_be_edited_by_hand(versions, line):
    version = versions.publish(model())
    (versions.folder / "LATEST").write_bytes(line)
    assert find_version(versions.folder) == version


def test_latest_must_name_a_whole_version(versions):
    versions.publish(model())
    with pytest.raises(UserError, match="no promoted version"):
        find_version(versions.folder)
    (versions.folder / "LATEST").write_bytes(b"v0007\n")
    with pytest.raises(UserError, match=r"v0007.*wv promote"):
        find_version(versions.folder)


def test_a_whole_version_is_not_taken_for_a_draft_when_the_store_fails_to_say(versions, monkeypatch):
    versions.publish(model())
    monkeypatch.setattr(Location, "exists", lambda _: False)
    assert versions.abandoned() == []
