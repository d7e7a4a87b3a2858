import os
import subprocess
import sys

import pytest

PIECE = "from wvcore.kernels.jit import inlined\n@inlined\ndef piece():\n    return {}\n"
WHOLE = (
    "from wvcore.kernels.jit import kernel\nfrom demo.piece import piece\n@kernel\ndef whole():\n    return piece()\n"
)


@pytest.fixture
def run(tmp_path):
    """Returns (the kernel's result, whether it came from the cache), from a new process."""
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/piece.py").write_text(PIECE.format(1))
    (tmp_path / "demo/whole.py").write_text(WHOLE)

    def run(cache):
        code = "from demo.whole import whole; print(whole(), len(whole.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        printed = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=environment)
        return tuple(map(int, printed.split()))

    return run


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("from demo.piece import piece", "piece"),
        ("from .piece import piece", "piece"),
        ("from . import piece", "piece.piece"),
        ("import demo.piece", "demo.piece.piece"),
    ],
)
def test_cache_follows_an_inlined_piece_and_stays_out_of_the_install(run, tmp_path, statement, name):
    whole = WHOLE.replace("from demo.piece import piece", statement).replace("return piece", f"return {name}")
    (tmp_path / "demo/whole.py").write_text(whole)
    assert [run(tmp_path / "cache"), run(tmp_path / "cache")] == [(1, 0), (1, 1)]
    (tmp_path / "demo/piece.py").write_text(PIECE.format(2))
    assert run(tmp_path / "cache") == (2, 0)
    assert sorted(os.listdir(tmp_path / "demo")) == ["piece.py", "whole.py"]


def test_an_unwritable_or_damaged_cache_costs_only_a_compilation(run, tmp_path):
    assert run(tmp_path / "demo/piece.py/not-a-folder") == (1, 0)
    run(tmp_path / "cache")
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:30])
    assert run(tmp_path / "cache") == (1, 0)


def test_cached_kernels_train_without_loading_the_compiler():
    code = (
        "import sys, wvcore\n"
        "for kind in 'sgns', 'fasttext', 'glove': wvcore.train(['a b c d e'] * 50, kind, dim=8)\n"
        "print('numba.np.arraymath' in sys.modules)"
    )
    printed = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert printed[1] == "False\n"
