"""The released import path of State."""

from webhook.runtime.state import State

__all__ = ["State"]
