"""Seeing whether reference counts alone free an object."""

import gc
import weakref


def is_freed_at_once(make):
    """The monitor seldom collects, so what is in a cycle stays for many rounds."""
    gc.disable()
    try:
        return weakref.ref(make())() is None
    finally:
        gc.enable()
