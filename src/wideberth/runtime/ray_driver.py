"""The program that is Ray's driver. It carries commands and messages between its parent and the actors."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from wideberth.runtime.child import Parent
from wideberth.runtime.worker import WorkerActor

SLOTS_EVERY_S = 1.0


class RayDriver:
    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._nodes: dict[str, str] = {}
        """Each slot's node id."""
        self._commands: dict[int, SimpleQueue[bytes | None]] = {}

    def hear(self, message: tuple[Any, ...]) -> None:
        """Whatever calls Ray has a thread of its own, so that the parent's death is always noticed."""
        match message:
            case "join", address, threads:
                _start(self._join, address, threads)
            case "open", number, slot:
                self._commands[number] = SimpleQueue()
                _start(self._run_actor, number, slot, self._commands[number])
            case "post", number, command if number in self._commands:
                self._commands[number].put(command)
            case "kill", number if number in self._commands:
                self._commands.pop(number).put(None)

    def _join(self, address: str, threads: int) -> None:
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
            while True:
                self._parent.send(("slots", self._slots(threads)))
                time.sleep(SLOTS_EVERY_S)
        except Exception as error:
            self._parent.send(("refused", _explain(error)))
            os._exit(1)

    def _slots(self, threads: int) -> list[str]:
        """The first of every node, then the second, and so on, which spreads the workers over the machines."""
        slots = sorted(
            (index, node["NodeManagerAddress"], node["NodeID"])
            for node in ray.nodes()
            if node["Alive"] and (cpus := node["Resources"].get("CPU"))
            for index in range(max(int(cpus) // threads, 1))
        )
        nodes = {f"{host} (node {node[:8]}, worker {index + 1})": node for index, host, node in slots}
        self._nodes |= nodes
        return list(nodes)

    def _run_actor(self, number: int, slot: str, commands: SimpleQueue[bytes | None]) -> None:
        # It reserves no CPU: Ray would otherwise keep a camera waiting, unwatched, behind other jobs.
        # Nor does Ray restart it, since only the driver knows where each of its cameras has got to.
        place = NodeAffinitySchedulingStrategy(self._nodes[slot], soft=False)
        try:
            options = {"num_cpus": 0, "max_concurrency": 2, "scheduling_strategy": place}
            actor: Any = ray.remote(WorkerActor).options(**options).remote()
        except RayError as error:
            self._report_loss(number, error)
            return
        _start(self._collect, number, actor)
        with suppress(RayError):  # `_collect` reports it
            while command := commands.get():
                ray.get(actor.post.remote(command))  # one at a time: an actor with threads keeps no order
        ray.kill(actor)

    def _collect(self, number: int, actor: Any) -> None:
        try:
            while True:
                self._parent.send(("messages", number, ray.get(actor.collect.remote())))
        except RayError as error:
            self._report_loss(number, error)

    def _report_loss(self, number: int, error: RayError) -> None:
        lacking = "No module named 'wideberth" in str(error)
        reason = "this version of Wideberth is not installed there" if lacking else f"Ray's {type(error).__name__}"
        self._parent.send(("lost", number, reason))


def _explain(error: Exception) -> str:
    if "No node info found" in str(error.__cause__):
        return "this machine is not one of its nodes; join it with `ray start --address`"
    return " ".join(str(error).split())


def _start(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


if __name__ == "__main__":
    parent = Parent()
    os.dup2(1, 2)  # to nowhere: Ray prints pages of stack when its head is lost, and keeps them in its own logs too
    parent.listen(RayDriver(parent).hear)
