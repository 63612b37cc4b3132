"""How long `wideberth report` takes over a million events: in a data folder, and in a run's events.jsonl.

python bench/report_speed.py FOLDER          made on the first run, and kept
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

from service_timeline import SPAN_S, fill

from wideberth.store.database import Database

EVENTS = 1_000_000


def main() -> None:
    data, run = (Path(sys.argv[1], name) for name in ("data", "run"))
    if not run.exists():
        run.mkdir(parents=True)
        fill(data, EVENTS, time.time() - SPAN_S)
        with Database(data).reading() as connection, (run / "events.jsonl").open("w") as file:
            file.writelines(f"{text}\n" for (text,) in connection.execute("SELECT json FROM events"))
    for folder in (data, run):
        before_s, started_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
        subprocess.run([sys.executable, "-m", "wideberth", "report", folder, "--out", f"{folder}.html"], check=True)
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
        print(f"{folder.name}: {cpu_s:.1f} s of CPU, {time.monotonic() - started_s:.1f} s in all")


if __name__ == "__main__":
    main()
