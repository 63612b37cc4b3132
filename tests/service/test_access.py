"""Who is let in, what each may do, and how that ends."""

import errno
import io
import os
import re
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest
from service.parts import PATIENCE_S, end, spawn, wait_for
from service.recipients import Authority
from service.running import PASSWORD, Api, Running, camera_keys, write_site

from wideberth.console import permissions
from wideberth.console.access import Access, LoginError
from wideberth.console.hosts import Hosts
from wideberth.console.sessions import IDLE_S
from wideberth.console.tls import Tls
from wideberth.core.errors import InputError
from wideberth.core.event import Event
from wideberth.service.accounts import ROLES, Accounts

pytestmark = pytest.mark.slow
SECRET = "correct horse"


@pytest.fixture
def client(stack):
    return lambda running, bearer=None: stack.enter_context(Api(running.api.url, bearer))


@pytest.fixture
def person(client):
    def logged_in(running, name, role=None):
        if role:
            running.api.post("/api/accounts", json={"name": name, "role": role, "password": SECRET}).raise_for_status()
        (api := client(running)).post("/api/login", json={"name": name, "password": SECRET}).raise_for_status()
        return api

    return logged_in


def cookie_of(api):
    return {"cookie": "; ".join(f"{name}={value}" for name, value in api.cookies.items())}


def status(api, method, path, **options):
    with api.stream(method, path, **options) as answer:
        return answer.status_code


def test_every_route_with_each_role_and_with_none(serve, client):
    running = serve({})
    paths = running.api.read("/api/openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods} - permissions.PUBLIC
    routes.add("GET /api/openapi.json")  # which does not list itself
    assert routes == set(permissions.NEEDED), "give each route a role in console/permissions.py"
    callers = {role: client(running, running.access.accounts.add_token(role, role)) for role in ROLES}
    nobody, impostor = client(running), client(running, "wbt_made-up")
    allowed = {role: set() for role in ROLES}
    for route in routes:
        method, path = re.sub(r"{.*?}", "x", route).split()
        assert status(nobody, method, path) == status(impostor, method, path) == 401, route
        for role, api in callers.items():
            code = status(api, method, path)
            assert code != 401 and code != 500, (route, role)
            assert (code != 403) == (ROLES.index(role) >= ROLES.index(permissions.NEEDED[route])), (route, role)
            allowed[role] |= {route} if code != 403 else set()
    assert {route for route in allowed["viewer"] if route[:3] != "GET"} == {"POST /api/logout", "POST /api/password"}
    assert "POST /api/cameras/{name}/disarm" in allowed["operator"]
    assert not [route for route in allowed["operator"] if re.search("accounts|tokens|^(PATCH|PUT) /api/cam", route)]


def test_a_route_with_no_role_answers_nobody(serve, monkeypatch):
    monkeypatch.delitem(permissions.NEEDED, "GET /api/events")
    assert serve({}).api.get("/api/events").status_code == 403


def test_the_first_start_needs_its_link_and_the_link_works_once(serve, client):
    running = serve({}, password="")
    api, key = client(running), running.access.link.partition("key=")[2]
    first = {"name": "Ada", "password": SECRET}
    assert api.get("/api/events").status_code == api.post("/api/login", json={}).status_code == 401
    for wrong in ("", "guess"):
        assert api.post("/api/login", json=first | {"key": wrong}).status_code == 401
    assert "8 characters" in api.post("/api/login", json=first | {"key": key, "password": "short"}).text
    login = api.post("/api/login", json=first | {"key": key})
    assert {"HttpOnly", "SameSite=strict"} <= set(login.headers["set-cookie"].split("; "))
    assert api.read("/api/session")["role"] == "administrator"
    assert client(running).post("/api/login", json=first | {"key": key, "name": "Eve"}).status_code == 401
    assert "last administrator" in api.delete("/api/accounts/ada").text
    assert "last administrator" in api.patch("/api/accounts/ada", json={"role": "viewer"}).text
    stored = [path for path in running.data.glob("*.json") if path.name in ("accounts.json", "sessions.json")]
    assert [path.stat().st_mode & 0o077 for path in stored] == [0, 0]
    for secret in (SECRET, *api.cookies.values()):
        assert not any(secret in path.read_text() for path in stored)


@pytest.mark.parametrize("ending", ["log out", "own password", "set password", "remove", "revoke"])
def test_an_ending_stops_the_cookie_and_its_stream_also_after_a_restart(ending, serve, client, person):
    running = serve({})
    ada, bob = person(running, "Ada", "operator"), person(running, "Bob", "operator")
    token = running.api.post("/api/tokens", json={"name": "script", "role": "viewer"}).json()["token"]
    old = {"authorization": f"Bearer {token}"} if ending == "revoke" else cookie_of(ada)
    api, method, path, body = {
        "log out": (ada, "POST", "/api/logout", None),
        "own password": (ada, "POST", "/api/password", {"old": SECRET, "new": "another one"}),
        "set password": (running.api, "PATCH", "/api/accounts/Ada", {"password": SECRET}),
        "remove": (running.api, "DELETE", "/api/accounts/Ada", None),
        "revoke": (running.api, "DELETE", "/api/tokens/script", None),
    }[ending]
    with client(running).stream("GET", "/api/stream", headers=old) as stream:
        lines = stream.raise_for_status().iter_lines()
        next(lines)
        api.request(method, path, json=body).raise_for_status()
        running.service.publish([Event.now("edited", reason="afterwards")])
        assert not any("afterwards" in line for line in lines)
    wait_for(lambda: not running.service.listeners, "the listener to be let go")
    assert client(running).get("/api/events", headers=old).status_code == 401
    running.close()
    again = client(serve())
    assert again.get("/api/events", headers=old).status_code == 401
    assert again.get("/api/events", headers=cookie_of(bob)).status_code == 200


def test_the_shared_password_is_an_administrator_until_it_changes(serve, client):
    running = serve({})
    (api := client(running)).post("/api/login", json={"password": PASSWORD}).raise_for_status()
    running.close()
    for password, code in ((PASSWORD, 200), ("another one", 401), (PASSWORD, 401)):
        with serve(password=password) as again:
            assert client(again).get("/api/accounts", headers=cookie_of(api)).status_code == code


def test_two_sites_on_one_host_keep_their_own_logins(serve, person, stack, tmp_path):
    (tmp_path / "other").mkdir()
    one, other = serve({}), stack.enter_context(Running(write_site(tmp_path / "other", {})))
    browser = person(one, "Ada", "viewer")
    assert browser.get(f"{other.api.url}/api/events").status_code == 401
    browser.post(f"{other.api.url}/api/login", json={"password": PASSWORD}).raise_for_status()
    assert [browser.read(f"{site.api.url}/api/session")["role"] for site in (one, other)] == ["viewer", "administrator"]


def test_the_record_says_who_acted_and_a_new_role_holds_at_once(camera, serve, client, person):
    running = serve({"gate": camera_keys(camera.url)})
    ada = person(running, "Ada Byron", "operator")
    script = client(running, running.access.accounts.add_token("night shift", "administrator"))
    ada.post("/api/cameras/gate/disarm", json={"minutes": 1}).raise_for_status()
    ada.post("/api/incidents/acknowledge").raise_for_status()
    script.patch("/api/accounts/ada byron", json={"role": "viewer"}).raise_for_status()
    assert ada.post("/api/cameras/gate/arm").status_code == 403
    running.api.wait_for_events("edited", 2)
    acts = [event["by"] for event in running.api.events("disarmed", "acknowledged", "edited")]
    assert acts == ["127.0.0.1", "Ada Byron", "Ada Byron", "night shift (token)"]


def test_wrong_guesses_are_limited_whatever_is_forwarded_and_lock_nobody_else_out(serve, client, person):
    running = serve({})
    ada, guesser = person(running, "Ada", "viewer"), client(running)
    token = running.access.accounts.add_token("script", "viewer")
    running.api.post("/api/incidents/acknowledge", headers={"x-forwarded-for": "192.0.2.1"})
    assert running.api.wait_for_events("acknowledged")[0]["by"] == "127.0.0.1"
    running.access.accounts.add("Bob", "viewer", SECRET)
    for name in ("Ada", ""):
        guesses = [
            guesser.post(
                "/api/login", json={"name": name, "password": "x"}, headers={"x-forwarded-for": f"192.0.2.{n}"}
            )
            for n in range(11)
        ]
        assert [guess.status_code for guess in guesses] == [401] * 10 + [429]
    for api in (ada, person(running, " BOB "), client(running, token)):
        assert api.get("/api/events").status_code == 200
    assert running.access.log_in("Ada", SECRET, "192.0.2.9"), "from her own machine"


def test_a_session_lasts_while_it_is_used_and_a_full_disk_neither_keeps_out_nor_undoes_a_logout(tmp_path, monkeypatch):
    access, start_s = Access(tmp_path, PASSWORD), time.time()
    used, unused = (access.log_in("", PASSWORD, "here") for _ in range(2))
    for share in (0.9, 1.8):
        monkeypatch.setattr(time, "time", lambda share=share: start_s + share * IDLE_S)
        assert access.identify(used, "", "here")
    assert not access.identify(unused, "", "here")

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("wideberth.console.sessions.write_atomically", full)
    assert access.identify(access.log_in("", PASSWORD, "here"), "", "here")
    access.sessions.end(used)
    assert not Access(tmp_path, PASSWORD).identify(used, "", "here")


def test_deleting_the_accounts_while_serving_opens_nothing(tmp_path):
    access = Access(tmp_path)
    key = access.link.partition("key=")[2]
    access.follow_link(key, "Ada", SECRET)
    (tmp_path / "accounts.json").unlink()
    with pytest.raises(LoginError):
        access.follow_link(key, "Eve", SECRET)
    assert [account.name for account in Accounts(tmp_path).people] == ["Ada"]


def test_names_and_passwords_match_however_they_were_typed(tmp_path):
    accounts = Accounts(tmp_path)
    accounts.add("Zoë  O'Neil ", "viewer", "pâté de foie")
    assert accounts.check_password("ZOE\u0308 o'neil", "pa\u0302te\u0301 de foie").name == "Zoë O'Neil"
    for name in ("zoë o'neil", "", "..", "=SUM(1)", "127.0.0.1", "a/b", "x (token)", "x" * 65, "\ud800"):
        with pytest.raises(InputError):
            accounts.add(name, "viewer", SECRET)


def test_the_command_line_lets_one_back_in_while_it_runs(serve, client, person, cli, monkeypatch):
    running = serve({})
    ada = person(running, "Ada", "operator")
    for name, role in (("ada", "operator"), ("Root", "administrator")):
        monkeypatch.setattr(sys, "stdin", io.StringIO("a new password\r\n"))
        assert cli("account", name, "--data", running.data).code == 0
        (api := client(running)).post("/api/login", json={"name": name, "password": "a new password"})
        assert api.read("/api/session")["role"] == role
    assert ada.get("/api/events").status_code == 401
    token = cli("account", "monitor", "--token", "--data", running.data).out.strip()
    assert client(running, token).get("/metrics").status_code == 200
    assert cli("account", "--data", running.data).out.splitlines()[-1] == "monitor (token): viewer"
    assert "give --data" in cli("account", "Ada").err


@contextmanager
def started(folder, *arguments):
    """Gives what it printed."""
    environment = {name: value for name, value in os.environ.items() if name != "WIDEBERTH_PASSWORD"}
    with (folder / "out").open("w") as out:
        command = sys.executable, *arguments, "--port", 0
        process = spawn(*command, cwd=folder, env=environment, stdout=out, stderr=subprocess.STDOUT)
    try:
        wait_for(lambda: "Ctrl-C" in (folder / "out").read_text() or process.poll() is not None, "it to start")
        yield (folder / "out").read_text()
        process.terminate()
        process.wait(PATIENCE_S)
    finally:
        end(process)


# The service takes 127.0.0.1 for an outside address, so that the test need not listen on one.
AS_IF_OUTSIDE = "import wideberth.cli as c, wideberth.console.hosts as h; h.Hosts.is_loopback = False; c.main()"


def test_beyond_loopback_it_speaks_tls_and_believes_only_a_named_proxy(tmp_path):
    assert [Hosts(host).is_loopback for host in ("::1", "localhost", "0.0.0.0", "192.0.2.5")] == [1, 1, 0, 0]
    with started(tmp_path, "-c", AS_IF_OUTSIDE, "serve", "--proxy", "127.0.0.1") as printed:
        url, key = re.search(r"first account: (https://\S+)/#/welcome\?key=(\S+)", printed).groups()
        trust = ssl.create_default_context(cafile=tmp_path / "wideberth-data" / "certificate.pem")
        with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=PATIENCE_S) as api:
            login = api.post("/api/login", json={"key": key, "name": "Ada", "password": SECRET})
            assert "Secure" in login.headers["set-cookie"]
            codes = [
                api.post("/api/login", json={"name": "Ada"}, headers={"x-forwarded-for": address}).status_code
                for address in ["192.0.2.1"] * 11 + ["192.0.2.2"]
            ]
            assert codes[-3:] == [401, 429, 401]
    kept = Tls.self_signed(tmp_path / "wideberth-data", Hosts("0.0.0.0"))
    assert (fingerprint := kept.fingerprint) in printed
    assert (
        Tls.self_signed(tmp_path / "wideberth-data", Hosts("0.0.0.0", ["cameras.example"])).fingerprint != fingerprint
    )


def test_ones_own_certificate_or_plain_http_can_be_chosen(tmp_path):
    authority = Authority(tmp_path)
    trust = ssl.create_default_context(cafile=authority.file)
    for scheme, options in (("https", ["--certificate", authority.server_file]), ("http", ["--plain-http"])):
        with started(tmp_path, "-c", AS_IF_OUTSIDE, "serve", *options) as printed:
            url = re.search(rf"Console: ({scheme}://\S+)", printed)[1]
            assert httpx.get(f"{url}/api/events", verify=trust, trust_env=False, timeout=PATIENCE_S).status_code == 401


def test_the_demo_prints_a_link_that_just_opens(tmp_path):
    with started(tmp_path, "-m", "wideberth", "demo", "--serve") as printed:
        url, key = re.search(r"Open this link: (\S+)/#/welcome\?key=(\S+)", printed).groups()
        with Api(url, None) as api:
            assert api.get("/api/events").status_code == 401
            api.post("/api/login", json={"key": key}).raise_for_status()
            assert api.read("/api/session")["role"] == "administrator"
