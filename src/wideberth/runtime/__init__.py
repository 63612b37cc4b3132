"""Running jobs in this process, in others on this machine, or on a Ray cluster. It knows nothing of cameras."""
