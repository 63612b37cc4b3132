"""The people and the scripts that may use a site, in a file that the service and the command line both change."""

import hashlib
import logging
import re
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_urlsafe
from typing import Literal, get_args

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from pydantic import BaseModel, ValidationError

from wideberth.core.errors import InputError, suggest
from wideberth.core.files import OWNER_ONLY_FILE, write_atomically

ACCOUNTS_FILE = "accounts.json"
TOKEN_PREFIX = "wbt_"
MIN_PASSWORD_LENGTH = 8
MAX_NAME_LENGTH = 64
MAX_ENTRIES = 1000

Role = Literal["viewer", "operator", "administrator"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""

# OWASP's smallest setting for Argon2id. The library's own takes 64 MB and four cores, which the cameras need.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)

log = logging.getLogger(__name__)


class Account(BaseModel):
    name: str
    role: Role
    password_hash: str


class Token(BaseModel):
    name: str
    role: Role
    sha256: str
    made_unix_s: float


class _Document(BaseModel):
    version: Literal[1] = 1
    accounts: dict[str, Account] = {}
    tokens: dict[str, Token] = {}


class UnknownNameError(InputError):
    pass


class Accounts:
    def __init__(self, folder: Path) -> None:
        self._path, self._lock = folder / ACCOUNTS_FILE, threading.RLock()
        self._document, self._stamp = _Document(), (0, 0)
        self._read()

    @property
    def people(self) -> list[Account]:
        return list(self._current().accounts.values())

    @property
    def tokens(self) -> list[Token]:
        return list(self._current().tokens.values())

    def find(self, name: str) -> Account | None:
        return self._current().accounts.get(name_key(name))

    def find_token(self, secret: str) -> Token | None:
        wanted = digest(secret)
        return next((token for token in self.tokens if token.sha256 == wanted), None)

    def check_password(self, name: str, password: str) -> Account | None:
        if (account := self.find(name)) is None:
            _hasher.hash("so that an unknown name takes as long as a known one")
            return None
        with suppress(VerificationError, InvalidHashError):
            _hasher.verify(account.password_hash, _as_typed_anywhere(password))
            return account
        return None

    def add(self, name: str, role: Role, password: str) -> Account:
        account = Account(name=_checked_name(name), role=role, password_hash=_hash(password))
        with self._changing() as document:
            _check_room(document.accounts, account.name, "an account")
            document.accounts[name_key(name)] = account
        return account

    def change(self, name: str, role: Role | None = None, password: str | None = None) -> None:
        password_hash = None if password is None else _hash(password)
        with self._changing() as document:
            account = document.accounts[_known_key(document.accounts, name, "account")]
            account.role, account.password_hash = role or account.role, password_hash or account.password_hash

    def remove(self, name: str) -> None:
        with self._changing() as document:
            del document.accounts[_known_key(document.accounts, name, "account")]

    def add_token(self, name: str, role: Role) -> str:
        """Gives the token, of which only a digest is kept."""
        secret = TOKEN_PREFIX + token_urlsafe(32)
        token = Token(name=_checked_name(name), role=role, sha256=digest(secret), made_unix_s=time.time())
        with self._changing() as document:
            _check_room(document.tokens, token.name, "a token")
            document.tokens[name_key(name)] = token
        return secret

    def revoke_token(self, name: str) -> None:
        with self._changing() as document:
            del document.tokens[_known_key(document.tokens, name, "token")]

    def _current(self) -> _Document:
        with self._lock:
            try:
                self._read()
            except InputError as error:
                log.error("%s. The accounts stay as they were.", error)
            if not self._path.exists() and self._document != _Document():  # the data folder was deleted
                with suppress(OSError):
                    self._write(self._document)
            return self._document

    def _read(self) -> None:
        try:
            found = self._path.stat()
            if self._stamp != (stamp := (found.st_mtime_ns, found.st_ino)):
                self._stamp = stamp
                self._document = _Document.model_validate_json(self._path.read_text("utf-8-sig"))
        except FileNotFoundError, NotADirectoryError:
            return
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}") from None
        except ValidationError, UnicodeDecodeError:
            raise InputError(f"{self._path}: damaged, or from a newer Wideberth; move it away to start anew") from None

    def _write(self, document: _Document) -> None:
        write_atomically(self._path, document.model_dump_json(indent=2).encode(), OWNER_ONLY_FILE)
        self._document = document

    @contextmanager
    def _changing(self) -> Iterator[_Document]:
        with self._lock:
            before = self._current()
            yield (after := before.model_copy(deep=True))
            if _has_administrator(before) and not _has_administrator(after):
                raise InputError("that is the last administrator; make another one first")
            self._write(after)


def digest(secret: str) -> str:
    """For secrets that are made at random, and so need no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def name_key(name: str) -> str:
    """A phone's keyboard adds capitals and spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _checked_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    # It starts with a letter so that, in the record, it cannot pass for an address or a spreadsheet's formula.
    is_plain = all(mark in " .@_'-" or unicodedata.category(mark)[0] in "LMN" for mark in name)
    if not (is_plain and re.match(r"[^\W\d_]", name) and len(name) <= MAX_NAME_LENGTH):
        raise InputError(f"a name starts with a letter, and has up to {MAX_NAME_LENGTH} letters, digits and . @ _ ' -")
    return name


def _as_typed_anywhere(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _hash(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"a password must have {MIN_PASSWORD_LENGTH} characters or more")
    return _hasher.hash(_as_typed_anywhere(password))


def _check_room(entries: dict[str, Account] | dict[str, Token], name: str, noun: str) -> None:
    if name_key(name) in entries:
        raise InputError(f"there is already {noun} called '{name}'")
    if len(entries) >= MAX_ENTRIES:
        raise InputError(f"the limit of {MAX_ENTRIES} has been reached")


def _known_key(entries: dict[str, Account] | dict[str, Token], name: str, noun: str) -> str:
    if name_key(name) not in entries:
        raise UnknownNameError(f"no {noun} is called '{name}'; {suggest(name, entries)}")
    return name_key(name)


def _has_administrator(document: _Document) -> bool:
    return any(account.role == "administrator" for account in document.accounts.values())
