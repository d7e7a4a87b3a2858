"""Keeping credentials out of what Prefect records: other libraries quote whole URLs and settings in their errors."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from wvcore.core import UserError, WvError, without_secrets
from wvcore.core.errors import LastingError, may_pass
from wvcore.run.settings import RunSettings, is_secret

_SHORTEST_SECRET = 6


class Censor(logging.Filter):
    def __init__(self, settings: RunSettings) -> None:
        values = [str(value) for key, value in settings.spark.conf.items() if is_secret(key, value)]
        self._values = [value for value in values if len(value) >= _SHORTEST_SECRET]

    def clean(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
        return without_secrets(text)

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.clean(record.getMessage()), ()
        return True

    @contextmanager
    def errors(self) -> Iterator[None]:
        """An error whose traceback would show a credential is replaced by one that says the same without it."""
        try:
            yield
        except Exception as error:
            shown = "".join(traceback.format_exception(error))
            if self.clean(shown) == shown:
                raise
            kind = UserError if isinstance(error, UserError) else WvError if may_pass(error) else LastingError
            message = str(error) if isinstance(error, WvError) else f"{type(error).__name__}: {error}"
            raise kind(self.clean(message)) from None
