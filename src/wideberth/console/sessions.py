"""The browsers that are logged in. They stay so across a restart, and a full disk keeps nobody out."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from secrets import token_hex, token_urlsafe
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from wideberth.core.files import OWNER_ONLY_FILE, write_atomically
from wideberth.service.accounts import digest

SESSIONS_FILE = "sessions.json"
IDLE_S = 30 * 86_400
"""A session ends after this long unused. A console on a wall is never logged out in the middle of a shift."""
NOTE_USE_EVERY_S = 86_400
MAX_SESSIONS_EACH = 100


class Session(BaseModel):
    name: str
    credential: str
    """A digest of what it was opened with. When that changes, the session is over."""
    used_unix_s: float


class _Document(BaseModel):
    version: Literal[1] = 1
    salt: str = Field(default_factory=lambda: token_hex(16))
    sessions: dict[str, Session] = {}
    """By the digests of their cookies, so that the file lets nobody in."""


class Sessions:
    def __init__(self, folder: Path) -> None:
        self._path, self._lock, self._document = folder / SESSIONS_FILE, threading.Lock(), _Document()
        with suppress(OSError, ValidationError):  # everyone logs in again
            self._document = _Document.model_validate_json(self._path.read_bytes())
        self.salt = self._document.salt
        # Browsers do not keep cookies apart by port, so each site has a name of its own.
        self.cookie_name = f"wideberth_{digest(self.salt + str(folder.resolve()))[:12]}"

    def open(self, name: str, credential: str) -> str:
        """Gives the cookie."""
        cookie, now_s = token_urlsafe(32), time.time()
        with self._lock:
            sessions = self._document.sessions
            own = sorted((s.used_unix_s, key) for key, s in sessions.items() if s.name == name)
            idle = [key for key, session in sessions.items() if now_s - session.used_unix_s > IDLE_S]
            for key in {*idle, *(key for _, key in own[: 1 - MAX_SESSIONS_EACH])}:
                del sessions[key]
            sessions[digest(cookie)] = Session(name=name, credential=credential, used_unix_s=now_s)
            with suppress(OSError):
                self._save()
        return cookie

    def find(self, cookie: str) -> Session | None:
        session = self._document.sessions.get(digest(cookie))
        if session is None or (unused_s := time.time() - session.used_unix_s) > IDLE_S:
            return None
        if abs(unused_s) > NOTE_USE_EVERY_S:
            with self._lock, suppress(OSError):
                session.used_unix_s = time.time()
                self._save()
        return session

    def end(self, cookie: str) -> None:
        with self._lock:
            if self._document.sessions.pop(digest(cookie), None):
                self._save_or_forget_all()

    def keep_only(self, is_valid: Callable[[Session], bool]) -> None:
        with self._lock:
            sessions = self._document.sessions
            self._document.sessions = {key: session for key, session in sessions.items() if is_valid(session)}
            if len(self._document.sessions) < len(sessions):
                self._save_or_forget_all()

    def _save_or_forget_all(self) -> None:
        try:
            self._save()
        except OSError:
            self._path.unlink(missing_ok=True)  # or a restart would bring back a session that has ended

    def _save(self) -> None:
        write_atomically(self._path, self._document.model_dump_json().encode(), OWNER_ONLY_FILE)
