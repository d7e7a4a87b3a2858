"""Refusing a model that cannot fit, before it is allocated."""

from contextlib import suppress
from pathlib import Path

import psutil

from wvcore.errors import UserError
from wvcore.models.base import ModelSettings

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> int:
    """The most that this process could ever hold: the machine's memory, or its container's."""
    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def require_memory(name: str, settings: ModelSettings, words: int) -> None:
    needed, limit = settings.memory_bytes(words), memory_limit()
    if needed > limit:
        raise UserError(
            f"{name} needs at least {needed / 1e9:.1f} GB for {words:,} words at dim {settings.dim}, and this machine "
            f"has {limit / 1e9:.1f} GB. Lower models.{name}.dim or vocab.max_size, or raise vocab.min_count."
        )
