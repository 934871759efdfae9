"""The farm as REST and the command line use it."""

from farm.service.facade import Farm

__all__ = ["Farm"]
