"""Who is calling: by a session, a token, the shared password, or the link that was printed at the start."""

import hashlib
import hmac
import threading
import time
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path
from secrets import token_urlsafe

from wideberth.console.sessions import Session, Sessions
from wideberth.core.errors import InputError
from wideberth.service.accounts import MIN_PASSWORD_LENGTH, TOKEN_PREFIX, Account, Accounts, Role, digest, name_key

PASSWORD_VARIABLE = "WIDEBERTH_PASSWORD"
MAX_GUESSES, GUESS_WINDOW_S = 10, 60.0
NAMELESS = ""
"""Whoever came in by the shared password or an open link. The record names their address."""


class LoginError(Exception):
    pass


class TooManyGuessesError(Exception):
    pass


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role
    is_token: bool = False

    def signature(self, address: str) -> str:
        """As the record names them."""
        return f"{self.name} (token)" if self.is_token else self.name or address


class Access:
    def __init__(self, folder: Path, shared_password: str | None = None, *, open_link: bool = False) -> None:
        """It writes nothing until someone logs in. With `open_link`, the link lets in an administrator at once."""
        if shared_password and len(shared_password) < MIN_PASSWORD_LENGTH:
            raise InputError(f"{PASSWORD_VARIABLE} must have {MIN_PASSWORD_LENGTH} characters or more")
        self.accounts, self.sessions = Accounts(folder), Sessions(folder)
        self._shared_password, self.has_open_link, self._key = shared_password or None, open_link, token_urlsafe(24)
        self._nameless_credentials = [digest(self._key)] if open_link else []
        if shared_password:
            salt = self.sessions.salt.encode()
            self._shared_credential = hashlib.scrypt(_bytes(shared_password), salt=salt, n=2**14, r=8, p=1).hex()
            self._nameless_credentials.append(self._shared_credential)
        self._guesses = _Guesses()

    @property
    def has_shared_password(self) -> bool:
        return self._shared_password is not None

    @property
    def needs_first_account(self) -> bool:
        return not (self.has_shared_password or self.has_open_link or self.accounts.people)

    @property
    def link(self) -> str | None:
        """To follow the console's address. The key is in the fragment, which no proxy logs."""
        return f"/#/welcome?key={self._key}" if self.has_open_link or self.needs_first_account else None

    def identify(self, cookie: str, bearer: str, address: str) -> Caller | None:
        if (session := self.sessions.find(cookie)) and (caller := self._holder(session)):
            return caller
        if bearer.startswith(TOKEN_PREFIX) and not (self._shared_password or "").startswith(TOKEN_PREFIX):
            token = self.accounts.find_token(bearer)  # too long to guess, so a revoked one counts against nobody
            return Caller(token.name, token.role, is_token=True) if token else None
        if bearer and self._is_shared_password(bearer, address):
            return Caller(NAMELESS, "administrator")
        return None

    def log_in(self, name: str, password: str, address: str) -> str:
        """Gives a session's cookie. Checking a password takes tens of milliseconds of CPU."""
        if not name.strip():
            if not self._is_shared_password(password, address):
                raise LoginError("that is not the password" if self.has_shared_password else "give your name")
            return self.sessions.open(NAMELESS, self._shared_credential)
        account = self.check_password(name, password, address)
        return self.sessions.open(account.name, _credential(account))

    def follow_link(self, key: str, name: str, password: str) -> str:
        """Gives a session's cookie. Calls must not overlap, or two people could both be the first."""
        if not (self.link and hmac.compare_digest(_bytes(key), _bytes(self._key))):
            raise LoginError("this link has been used, or is from an earlier start")
        if self.has_open_link:
            return self.sessions.open(NAMELESS, digest(key))
        account = self.accounts.add(name, "administrator", password)
        self._key = token_urlsafe(24)
        return self.sessions.open(account.name, _credential(account))

    def check_password(self, name: str, password: str, address: str) -> Account:
        self._guesses.check(name, address)
        if account := self.accounts.check_password(name, password):
            return account
        self._guesses.note_wrong(name, address)
        raise LoginError("that name and password do not match")

    def forget_ended_sessions(self) -> None:
        """Or going back to an earlier shared password would bring its sessions back."""
        self.sessions.keep_only(lambda session: self._holder(session) is not None)

    def _holder(self, session: Session) -> Caller | None:
        if session.name == NAMELESS:
            return Caller(NAMELESS, "administrator") if session.credential in self._nameless_credentials else None
        account = self.accounts.find(session.name)
        return Caller(account.name, account.role) if account and session.credential == _credential(account) else None

    def _is_shared_password(self, guess: str, address: str) -> bool:
        if self._shared_password is None:
            return False
        self._guesses.check(NAMELESS, address)
        if not (is_right := hmac.compare_digest(_bytes(guess), _bytes(self._shared_password))):
            self._guesses.note_wrong(NAMELESS, address)
        return is_right


class _Guesses:
    """Counted for each name from each address. People share addresses, and anyone can type another's name."""

    def __init__(self) -> None:
        self._wrong: deque[tuple[float, tuple[str, str]]] = deque()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def check(self, name: str, address: str) -> None:
        with self._lock:
            while self._wrong and time.monotonic() - self._wrong[0][0] > GUESS_WINDOW_S:
                _, old = self._wrong.popleft()
                self._counts[old] -= 1
                if not self._counts[old]:
                    del self._counts[old]
            if self._counts[name_key(name), address] >= MAX_GUESSES:
                raise TooManyGuessesError

    def note_wrong(self, name: str, address: str) -> None:
        with self._lock:
            self._wrong.append((time.monotonic(), guesser := (name_key(name), address)))
            self._counts[guesser] += 1


def _credential(account: Account) -> str:
    return digest(account.password_hash)


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
