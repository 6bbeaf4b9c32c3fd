"""Kinds, records and errors: what all other packages share."""
