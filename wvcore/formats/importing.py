"""Making a version of another tool's vector file, or of a model in memory."""

from dataclasses import replace

from wvcore.artifacts.files import read_manifest
from wvcore.artifacts.model import Model
from wvcore.artifacts.versions import Versions
from wvcore.errors import UserError
from wvcore.formats.reading import read_foreign
from wvcore.report import write_report
from wvcore.settings.loading import run_settings
from wvcore.storage.location import Location
from wvcore.text.pipeline import TextPipeline
from wvcore.text.tokenizer import VERBATIM, Tokenizer


def import_file(
    file: Location, out: Location, name: str, tokenizer: str = "whitespace", lowercase: bool | None = None
) -> Location:
    """Publish and promote it as OUT/models/NAME. Without `lowercase`, the file's words decide."""
    # A name that a run file may give a model is one that can be a folder.
    run_settings({"models": {name: {"kind": "sgns"}}})
    model = read_foreign(file)
    lowercase = model.text.tokenizer.lowercase if lowercase is None else lowercase
    model = replace(model, text=TextPipeline(VERBATIM if tokenizer == "verbatim" else Tokenizer(tokenizer, lowercase)))
    return store(model, out / "models" / name)


def store(model: Model, folder: Location) -> Location:
    """Publish and promote a model that no run made."""
    versions = Versions(folder)
    try:
        promoted = versions.promoted()
        previous = read_manifest(promoted) if promoted else None
        version = versions.publish(model, lambda folder, new: write_report(folder / "report.html", new, {}, previous))
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise UserError(f"Cannot write to {folder} ({error.strerror}). Name another output folder.") from None
    versions.decide(version, promote=True, by="import")
    return version
