"""Devices that are given out through Dynamic Resource Allocation (DRA)."""
