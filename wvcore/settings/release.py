"""The sections that decide what happens to a trained model."""

from wvcore.settings.section import Section


class ReleaseSettings(Section):
    """Top-level keys of the run file, which `RunSettings` inherits."""
