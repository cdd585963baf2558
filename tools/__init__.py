"""Programs for people who work on podfit. The Makefile runs them."""
