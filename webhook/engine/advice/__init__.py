"""Judging each fix before it is given."""
