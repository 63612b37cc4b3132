"""Choosing when to look, and at which scale."""
