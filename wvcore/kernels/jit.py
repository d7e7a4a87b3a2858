"""The decorators that compile kernels, with a cache that is safe on a read-only install and across edits.

Numba's own cache sits beside the source and notices changes only in the defining file. Ours lives in the user's
cache folder, under a digest of the defining module and of every wvcore module that it imports at its top.
That takes Numba's private classes, so pyproject.toml allows only the releases of Numba that are known to have them.
"""

import ast
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import resolve_name
from typing import Any, TypeVar

import numba
from numba.core import caching, codegen, config
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# NaN and infinity keep their meaning, so that divergence stays visible.
FAST_MATH = ("reassoc", "contract", "arcp", "afn", "nsz")
# Without reference counting a kernel cannot allocate: its caller passes all scratch space in.
_OPTIONS = {"nogil": True, "fastmath": set(FAST_MATH), "error_model": "numpy", "_nrt": False}


def cache_folder() -> str:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.environ.get("NUMBA_CACHE_DIR") or user_cache, "wvcore", "kernels")


@functools.cache
def _source_and_imports(module: str) -> tuple[str, list[str]]:
    loader: Any = sys.modules[module].__loader__
    source = loader.get_source(module) or ""
    names = []
    # The imports end at the first two blank lines. Parsing all the rest would slow every start.
    for node in ast.parse(source.partition("\n\n\n")[0]).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), sys.modules[module].__package__)
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    packages = ("wvcore", module.partition(".")[0])
    return source, [name for name in names if name in sys.modules and name.partition(".")[0] in packages]


def source_digest(module: str) -> str:
    modules = [module]
    for name in modules:
        modules += [imported for imported in dict.fromkeys(_source_and_imports(name)[1]) if imported not in modules]
    # Numba numbers a kernel's files without a lock, so machines that share a home must not share a folder.
    target = f"{numba.__version__} {config.CPU_NAME} {config.CPU_FEATURES} {codegen.get_host_cpu_features()}"
    sources = [target, *(_source_and_imports(name)[0] for name in modules)]
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:20]


class _Locator(caching._CacheLocator):
    def __init__(self, function: Callable[..., Any], py_file: str) -> None:
        self._py_file = py_file
        self._digest = source_digest(function.__module__)

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> "_Locator":
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return os.path.join(cache_folder(), self._digest)

    def get_source_stamp(self) -> str:
        return self._digest

    def get_disambiguator(self) -> str:
        return "0"


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, SciPy included, which takes 0.3 s. Compiled code needs only
        # its runtime's symbols.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    @contextmanager
    def _guard_against_spurious_io_errors(self) -> Iterator[None]:
        # A cache that cannot be read or written costs a compilation, never the run.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            yield


def kernel(function: Function) -> Function:
    """A cached entry point that Python calls, and that runs without the interpreter lock."""
    compiled = numba.njit(**_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return compiled


def inlined(function: Function) -> Function:
    """A function that is compiled into the kernels that call it. Tests may call it directly."""
    return numba.njit(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
