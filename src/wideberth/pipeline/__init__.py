"""One camera, from frames to events."""
