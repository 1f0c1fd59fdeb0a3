"""One adapter for each SDK. To add one, write a module with `install` and `holder`, and list it."""

from typing import NamedTuple


class Sdk(NamedTuple):
    distribution: str
    module: str
    """Once this is imported, the SDK can be hooked."""
    adapter: str


SDKS = (
    Sdk("anthropic", "anthropic", "anthropic"),
    Sdk("openai", "openai", "openai"),
    Sdk("google-genai", "google.genai", "google"),
    Sdk("botocore", "botocore.client", "boto"),
)
