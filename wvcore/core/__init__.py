"""What every other layer builds on. The names here are in most files, and need only the standard library."""

from wvcore.core.errors import UserError, WvError
from wvcore.core.location import Location, without_secrets
from wvcore.core.output_folder import STAGE_MANIFEST, VERSION_MANIFEST
from wvcore.core.parallel import blocks_of, ceil_div, grouped_by_size, in_parallel
from wvcore.core.progress import log, track
from wvcore.core.records import Record, fingerprint, read_record, write_record
from wvcore.core.runner import LocalRunner, Runner
from wvcore.core.small_files import read_text, read_words
from wvcore.core.stage import Stage, in_order

__version__ = "0.1.0"
