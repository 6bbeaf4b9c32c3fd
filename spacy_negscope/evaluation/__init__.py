"""Scorers, agreement and corpus statistics."""
