"""The names that wvcore writes under OUT. Pruning and the listing of input both go by these."""

import re

# Written last, so each marks its folder as complete.
STAGE_MANIFEST = "_manifest.json"  # of a stage or a pack
VERSION_MANIFEST = "manifest.json"

# Each comes before those that it refers to, so that a killed prune leaves no manifest that lists what is gone.
STAGE_FOLDERS = ("evaluation", "training", "cooccurrence", "sampling", "features", "bpe", "phrases", "vocab", "corpus")
PACK_FOLDER = "tokens"
KEY = re.compile(r"[0-9a-f]{20}")
SAVED_TABLE = re.compile(rf"\d{{5,}}-{KEY.pattern}\.parquet")
_KEYED = f"({'|'.join((*STAGE_FOLDERS, PACK_FOLDER))})/{KEY.pattern}"
# A path from OUT that is ours. With `--out .`, the user's own files may well lie in a folder named corpus or training.
WRITTEN_BY_RUNS = re.compile(rf"({_KEYED}|tables/{SAVED_TABLE.pattern}|models|\.locks|\.runs)(/.*)?")
