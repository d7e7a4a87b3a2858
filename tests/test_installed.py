"""The package as users install it: outside the checkout, and run from a folder with clashing names."""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from importlib import metadata
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from planted import Planted

import wvcore

ROOT = Path(__file__).parents[1]
PACKAGES = ["wvcore", "jobs", "pipelines"]
NOT_FOR_USERS = ("test", "benchmarks", "consumers")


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
    on_the_path = ["lib/jobs/__init__.py", "lib/pipelines.py"]
    for name in ("jobs/__init__.py", "pipelines/__init__.py", "wvcore/__init__.py", "tokenize.py", *on_the_path):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('the user\\'s own code was imported')")
    corpus = Planted(tokens=40_000)
    corpus.write(tmp_path / "text.txt")
    command = [tmp_path / "env/bin/wv", "run", "--input", "text.txt", "--json"]
    environment = os.environ | {"PREFECT_API_URL": prefect_server, "PYTHONPATH": str(tmp_path / "lib")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    vectors = wvcore.load(json.loads(done.stdout)["models"]["sgns"]["path"])
    assert corpus.precision(vectors.words, vectors.matrix) > 0.95


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [needs for name, needs in project["optional-dependencies"].items() if name not in NOT_FOR_USERS]
    declared = {canonicalize_name(Requirement(need).name) for need in chain(project["dependencies"], *extras)}
    imported = set()
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {node.module} if isinstance(node, ast.ImportFrom) else {one.name for one in node.names}
    assert [name for name in imported if "._" in name] == []
    libraries = {name.partition(".")[0] for name in imported} - {*sys.stdlib_module_names, *PACKAGES}
    libraries.discard("compression")  # in the standard library from Python 3.14
    providers = metadata.packages_distributions()
    assert [name for name in libraries if not declared & set(map(canonicalize_name, providers[name]))] == []
