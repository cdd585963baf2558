"""podfit: can these pods ever get a node?"""

__version__ = "0.3.0"
