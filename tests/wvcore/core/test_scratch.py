import os
import subprocess
import sys
from pathlib import Path

import pytest

from wvcore.core.scratch import scratch_folder

OWNER = """
import sys
from wvcore.core.scratch import scratch_folder
with scratch_folder("test", sys.argv[1]) as folder:
    (folder / "blocks").mkdir()
    (folder / "blocks" / "0").write_text("data")
    (folder / "link").symlink_to(sys.argv[1])
    print(folder, flush=True)
    input()
"""


def names_after_a_later_run(parent):
    with scratch_folder("later", str(parent)):
        pass
    return {entry.name for entry in parent.iterdir()}


def test_a_folder_is_cleared_once_its_owner_is_killed_and_nothing_else_is(tmp_path, monkeypatch):
    for theirs in ("wvcore-notes/a.txt", "elsewhere/.wvcore-scratch"):
        (tmp_path / theirs).parent.mkdir()
        (tmp_path / theirs).touch()
    (tmp_path / "wvcore-link").symlink_to(tmp_path / "elsewhere")
    others = {"wvcore-notes", "elsewhere", "wvcore-link"}
    command = [sys.executable, "-c", OWNER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert names_after_a_later_run(tmp_path) == others | {folder.name}
        owner.kill()
        owner.wait()
    with monkeypatch.context() as another_user:
        another_user.setattr(os, "geteuid", lambda: folder.stat().st_uid + 1)
        names_after_a_later_run(tmp_path)
    assert (folder / "blocks" / "0").read_text() == "data"
    assert names_after_a_later_run(tmp_path) == others
    assert (tmp_path / "elsewhere/.wvcore-scratch").exists()


def test_a_process_spares_its_own_folders_and_removes_them_after_an_error(tmp_path):
    with pytest.raises(KeyError), scratch_folder("test", str(tmp_path)) as folder:
        assert names_after_a_later_run(tmp_path) == {folder.name}
        raise KeyError
    assert not folder.exists()


def test_spark_keeps_its_files_in_such_a_folder(spark):
    folder = Path(spark.sc._jvm.System.getProperty("java.io.tmpdir"))
    assert (folder / ".wvcore-scratch").exists() and list(folder.glob("blockmgr-*"))
