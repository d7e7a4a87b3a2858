"""A trained model, its files, and its numbered versions."""

from wvcore.artifacts.files import read_manifest, read_model, stored_scores
from wvcore.artifacts.model import Model
from wvcore.artifacts.versions import Versions, find_version, version_number
