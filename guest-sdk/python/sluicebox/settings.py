"""The user's `--set KEY=VALUE` settings."""

settings: dict[str, str] = {}
"""All of them. A unit test can fill it."""


class Misconfigured(Exception):
    """A setting is missing or wrong. It stops the stream, and no message is blamed."""


def setting(key: str, default: str | None = None) -> str:
    """One that must be given, unless it has a default."""
    value = settings.get(key, default)
    if value is None:
        raise Misconfigured(f"the setting {key} is missing; pass --set {key}=VALUE")
    return value
