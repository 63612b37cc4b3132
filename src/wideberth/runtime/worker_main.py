"""The program of a worker process on this machine."""

from wideberth.runtime.child import Parent
from wideberth.runtime.host import Host

if __name__ == "__main__":
    parent = Parent()
    parent.listen(Host(parent.send, owns_process=True).send)
