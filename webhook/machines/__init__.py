"""The clouds' machine types: one data file and one small module for each cloud."""
