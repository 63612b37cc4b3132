"""Running cameras, for `watch` and `serve` alike: in this process, in others on this machine, or on a Ray cluster."""
