"""What a call's URL tells: the provider, the cache's scope, the model and the region."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, urlsplit

_PROVIDERS = {
    "anthropic": r"api\.anthropic\.com|claude\.googleapis\.com",
    "bedrock": r"bedrock-(runtime|mantle)[\w.-]*\.(amazonaws\.com|api\.aws)",
    "vertex": r"([\w-]+-)?aiplatform(\.\w+\.rep)?\.googleapis\.com",
    "google": r"generativelanguage\.googleapis\.com",
    "openai": r"(\w+\.)?api\.openai\.com",
    "azure": r".+\.((openai|services\.ai|cognitiveservices)\.azure\.com|azure-api\.net)",
    "openrouter": r"(\w+\.)?openrouter\.ai",
    "deepseek": r"api\.deepseek\.com",
    "x-ai": r"api\.x\.ai",
    "mistral": r"api\.mistral\.ai",
    "groq": r"api\.groq\.com",
    "databricks": r".+\.(databricks\.com|azuredatabricks\.net)",
    "cloudflare": r"api\.cloudflare\.com",
    "github-copilot": r"api\.githubcopilot\.com",
    "cursor": r"api\.cursor\.com",
    "cerebras": r"api\.cerebras\.ai",
    "fireworks": r"api\.fireworks\.ai",
    "moonshotai": r"api\.moonshot\.(ai|cn)",
    "perplexity": r"api\.perplexity\.ai",
    "zai": r"api\.z\.ai",
    "together": r"api\.together\.(ai|xyz)",
}

# Only their makers run these models, so any other host that serves one is a gateway to them.
_MAKERS = {
    "anthropic": r"(anthropic/)?claude-",
    "bedrock": r"(\w+\.)?(anthropic\.claude|amazon\.nova)-",
    "openai": r"(openai/)?(gpt-\d|o\d)",
    "google": r"(google/)?gemini-",
    "x-ai": r"(x-?ai/)?grok-",
}

# OpenTelemetry's and LiteLLM's names for providers, where they are not ours.
_SPELLINGS = {
    "bedrock": r"aws([._]bedrock)?|bedrock_\w+",
    "vertex": r"(gcp\.)?vertex_?ai\w*",
    "google": r"(gcp\.)?(gemini|gen_ai)",
    "azure": r"az(ure)?[._].+",
    "x-ai": r"x_?ai",
    "mistral": r"mistral_?ai",
    "fireworks": r"fireworks_ai",
    "together": r"together_ai",
    "moonshotai": r"moonshot",
}

_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):")


@dataclass(frozen=True, slots=True)
class Endpoint:
    host: str
    """With its port, and without credentials."""
    path: str
    provider: str | None
    model: str | None
    geo: str | None


@lru_cache(maxsize=1024)
def endpoint_of(url: str) -> Endpoint:
    parts = urlsplit(url)
    name = parts.hostname or ""
    provider = next((p for p, pattern in _PROVIDERS.items() if re.fullmatch(pattern, name)), None)
    if name == "router.huggingface.co":
        provider = "huggingface_" + parts.path.strip("/").partition("/")[0]
        provider = provider.removesuffix("_v1")
    in_path = _MODEL_IN_PATH.search(parts.path)
    model = unquote(in_path[1] or in_path[2]) if in_path else None
    host = parts.netloc.rpartition("@")[2].lower()
    return Endpoint(host, parts.path, provider, model, _geo(provider, name, model))


def _geo(provider: str | None, host: str, model: str | None) -> str | None:
    if provider == "bedrock" and model and "global." in model:
        return "global"
    if provider == "vertex" and host != "aiplatform.googleapis.com":
        return "regional"
    if provider == "openai" and host != "api.openai.com":
        return "regional"
    return None


@lru_cache(maxsize=4096)
def maker_of(model: str) -> str | None:
    """The provider behind a model whose weights are closed."""
    return next((maker for maker, start in _MAKERS.items() if re.match(start, model, re.I)), None)


@lru_cache(maxsize=256)
def provider_named(name: str | None) -> str | None:
    """Our name for a provider that another tool has named."""
    name = (name or "").lower()
    return next((p for p, other in _SPELLINGS.items() if re.fullmatch(other, name)), name or None)
