"""The providers that we can check, or call, without importing litellm. It knows all the others."""

import os
from typing import NamedTuple

from soloncode.models.model import WireName


class Provider(NamedTuple):
    keys: tuple[str, ...] = ()  # variables, in litellm's order
    urls: tuple[str, ...] = ()
    url: str | None = None
    wire: WireName | None = None  # what we speak to it; None leaves it to litellm
    free: bool = False  # the user's own server: no key needed, and no bill
    default: str | None = None  # the model to use when this provider's key is all that we have


CONNECT_TIME = 4  # seconds
_OLLAMA = Provider(("OLLAMA_API_KEY",), wire="chat", free=True)

PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
        ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
        "https://api.anthropic.com",
        wire="messages",
        default="anthropic/claude-sonnet-5-5",
    ),
    "openai": Provider(
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "https://api.openai.com/v1",
        wire="chat",
        default="openai/gpt-6.2-sol",
    ),
    "gemini": Provider(
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GEMINI_API_BASE",), default="gemini/gemini-flash-latest"
    ),
    "deepseek": Provider(
        ("DEEPSEEK_API_KEY",),
        ("DEEPSEEK_API_BASE",),
        "https://api.deepseek.com",
        wire="chat",
        default="deepseek/deepseek-flash",
    ),
    "openrouter": Provider(
        ("OPENROUTER_API_KEY", "OR_API_KEY"),
        ("OPENROUTER_API_BASE",),
        "https://openrouter.ai/api/v1",
        wire="chat",
        default="openrouter/openai/gpt-6.2-sol",
    ),
    "ollama": _OLLAMA,
    "ollama_chat": _OLLAMA,
    "hosted_vllm": Provider(("HOSTED_VLLM_API_KEY",), ("HOSTED_VLLM_API_BASE",), wire="chat", free=True),
    "lm_studio": Provider(
        ("LM_STUDIO_API_KEY",), ("LM_STUDIO_API_BASE",), "http://localhost:1234/v1", wire="chat", free=True
    ),
}

# These can sign in with a cloud's own credentials, so a missing key proves nothing.
CLOUDS = ("azure", "bedrock", "sagemaker", "vertex_ai")


def first_set(variables: tuple[str, ...]) -> str | None:
    """The first of these environment variables that is not blank."""
    return next((name for name in variables if os.environ.get(name, "").strip()), None)
