"""What every other layer builds on. The names here are in nearly every file, and import only the standard library."""

from wvcore.core.errors import UserError, WvError
from wvcore.core.location import Location
from wvcore.core.parallel import in_parallel
from wvcore.core.progress import log, track
from wvcore.core.records import Record, fingerprint
from wvcore.core.runner import Runner
from wvcore.core.stage import Stage

__version__ = "0.1.0"
__all__ = [
    "Location",
    "Record",
    "Runner",
    "Stage",
    "UserError",
    "WvError",
    "fingerprint",
    "in_parallel",
    "log",
    "track",
]
