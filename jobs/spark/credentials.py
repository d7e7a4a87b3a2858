"""The settings by which this process reaches its stores, as environment variables for another process."""

import json
import os
from collections.abc import Iterable

from wvcore.core import Location

_AWS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
)
_AZURE = tuple(
    f"AZURE_STORAGE_{name}"
    for name in (
        "ACCOUNT_NAME",
        "ACCOUNT_KEY",
        "CONNECTION_STRING",
        "SAS_TOKEN",
        "CLIENT_ID",
        "CLIENT_SECRET",
        "TENANT_ID",
    )
)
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
