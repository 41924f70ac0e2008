"""Headgate's client. The Kafka sources and Spark listeners are in modules of their own, since each needs a library."""
from .api import HeadgateError
from .loop import consume
from .source import Source, SourceError

__all__ = ["HeadgateError", "Source", "SourceError", "consume"]
