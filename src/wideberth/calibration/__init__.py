"""Metres from the people who walk through a picture."""
