"""The package as users install it: outside the checkout, and run from a folder with clashing names."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from planted import Planted

import wvcore

ROOT = Path(__file__).parents[1]
PACKAGES = ["wvcore", "jobs", "pipelines"]


def install(source, folder):
    """A new environment that holds the package itself, and borrows this one's libraries."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, source], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for package in PACKAGES:
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return folder


def test_a_wheel_holds_every_file(repository, tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, repository], check=True)
    packages = install(next(tmp_path.glob("*.whl")), tmp_path / "env")
    sources = [file.relative_to(repository) for package in PACKAGES for file in (repository / package).rglob("*.*")]
    assert [file for file in sources if not (packages / file).exists()] == []


def test_a_git_install_runs_beside_the_users_own_packages(repository, tmp_path, prefect_server):
    install(f"git+{repository.as_uri()}", tmp_path / "env")
    for name in ("jobs/__init__.py", "pipelines/__init__.py", "wvcore/__init__.py", "tokenize.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the user\\'s own code was imported')")
    corpus = Planted(tokens=40_000)
    corpus.write(tmp_path / "text.txt")
    command = [tmp_path / "env/bin/wv", "run", "--input", "text.txt", "--json"]
    environment = os.environ | {"PREFECT_API_URL": prefect_server}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    vectors = wvcore.load(json.loads(done.stdout)["models"]["sgns"]["path"])
    assert corpus.precision(vectors.words, vectors.matrix) > 0.95
