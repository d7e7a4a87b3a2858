"""The settings by which this process reaches its stores, as environment variables for another process."""

import json
import os
from collections.abc import Iterable

from wvcore.core import Location

_AWS_KEYS = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"]
_AWS_PLACES = ["ENDPOINT_URL", "ENDPOINT_URL_S3", "REGION", "DEFAULT_REGION", "EC2_METADATA_DISABLED"]
_AZURE_KEYS = ["ACCOUNT_KEY", "CONNECTION_STRING", "SAS_TOKEN", "CLIENT_SECRET"]
_AWS = [f"AWS_{name}" for name in _AWS_KEYS + _AWS_PLACES]
_AZURE = [f"AZURE_STORAGE_{name}" for name in [*_AZURE_KEYS, "ACCOUNT_NAME", "CLIENT_ID", "TENANT_ID"]]
# Variables that name a file or a profile are left out: they mean nothing on another machine.
_VARIABLES = {"s3": _AWS, "s3a": _AWS, "abfs": _AZURE, "abfss": _AZURE, "az": _AZURE}


def store_environment(places: Iterable[Location] = ()) -> dict[str, str]:
    """Only for the stores of `places` and those already opened here, so that unrelated keys go nowhere."""
    import fsspec

    for place in places:
        place.resolve()
    environment: dict[str, str] = {}
    for opened, driver in list(fsspec.registry.items()):
        environment |= {name: os.environ[name] for name in _VARIABLES.get(opened, ()) if name in os.environ}
        for protocol in [driver.protocol] if isinstance(driver.protocol, str) else driver.protocol:
            if options := fsspec.config.conf.get(protocol):
                environment[f"FSSPEC_{protocol.upper()}"] = json.dumps(options)
    return environment
