"""From the options of `watch` and `serve` to a venue."""

from wideberth.core.errors import InputError
from wideberth.runtime.cluster import Cluster
from wideberth.runtime.machine import Machine
from wideberth.runtime.venue import Venue


def choose_venue(threads: int, workers: int | None, cluster: str | None) -> Venue:
    if threads < 1:
        raise InputError("threads must be 1 or more")
    if workers is not None and workers < 1:
        raise InputError("workers must be 1 or more")
    return Machine(threads, workers) if cluster is None else Cluster(cluster, threads, workers)
