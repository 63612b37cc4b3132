"""A Ray cluster of two nodes on loopback, which contacts nothing else. Its program runs until its input closes."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

NODE = {
    "node_ip_address": "127.0.0.1",
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # or Ray would ask a cloud's metadata service about any that it found
    "object_store_memory": 100_000_000,
    "include_log_monitor": False,
}


class RayNodes:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, since it holds sockets
        # Without this file the head node asks the clouds' metadata services where it is, even with statistics off.
        (self.folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        self.token = secrets.token_hex()
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "PYTHONPATH": str(Path(__file__).parents[1]),
            "RAY_TMPDIR": str(self.folder),
            "RAY_AUTH_TOKEN": self.token,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or the head node would report that statistics are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps it on loopback, without looking for a route out
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "process_group": 0}
        self._process = subprocess.Popen([sys.executable, "-P", __file__], env=variables, cwd=self.folder, **pipes)

    def __enter__(self):
        try:
            self.address = self._answer()
        except AssertionError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def add_second(self):
        """Gives the start of its id, as a worker's name has it."""
        return self._ask("add")[:8]

    def kill_second(self):
        self._ask("kill")

    def logs(self):
        return b"".join(path.read_bytes() for path in self.folder.glob("ray/session_2*/logs/**/*") if path.is_file())

    def _ask(self, command):
        print(command, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self):
        answer = next((line for line in self._process.stdout if line.startswith("answer ")), None)
        assert answer, "Ray's nodes have ended, as they do when a busy machine makes them miss Ray's own time limits"
        return answer.split()[1]


def kill(cluster, node):
    """All at once, as a power cut does. Left to themselves, its workers and agents would go on for a while."""
    import psutil  # Ray brings it

    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    raylet.suspend()
    for process in raylet.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    cluster.remove_node(node, allow_graceful=False)


def main():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        cluster.add_node(**NODE, include_dashboard=False, no_monitor=True)
        print("answer", cluster.address, flush=True)
        for command in sys.stdin:
            if command.strip() == "add":
                second = cluster.add_node(**NODE)
            else:
                kill(cluster, second)
            print("answer", second.node_id, flush=True)
    finally:
        for node in cluster.list_all_nodes():
            kill(cluster, node)


if __name__ == "__main__":
    main()
