"""Frames in, observations out: where to look, detecting, verifying and tracking."""
