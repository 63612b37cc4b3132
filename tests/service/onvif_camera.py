"""An ONVIF device on loopback, after the Core, Media and Media2 specifications."""

import base64
import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.request import parse_http_list, parse_keqv_list
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from service.parts import HttpServer

SPACES = {
    "s": "http://www.w3.org/2003/05/soap-envelope",
    "tt": "http://www.onvif.org/ver10/schema",
    "ter": "http://www.onvif.org/ver10/error",
    "tds": "http://www.onvif.org/ver10/device/wsdl",
    "trt": "http://www.onvif.org/ver10/media/wsdl",
    "tr2": "http://www.onvif.org/ver20/media/wsdl",
}
MAX_CLOCK_GAP = timedelta(minutes=5)
REALM, NONCE = "camera", "0a4f113b"
MULTICAST = (
    "<tt:Multicast><tt:Address><tt:Type>IPv4</tt:Type></tt:Address><tt:Port>0</tt:Port><tt:TTL>1</tt:TTL>"
    "<tt:AutoStart>false</tt:AutoStart></tt:Multicast><tt:SessionTimeout>PT60S</tt:SessionTimeout>"
)


@dataclass
class Profile:
    name: str
    size_px: tuple
    url: str
    view: str = "sensor"
    encoding: str = "H264"


class OnvifCamera(HttpServer):
    """Profile S has Media and logs in by a UsernameToken. Profile T has Media2 and logs in by HTTP digest."""

    def __init__(self, profiles, user, password, *, profile_t=False, clock_off=timedelta()):
        super().__init__()
        self.profiles, self.user, self.password = profiles, user, password
        self.profile_t, self.clock_off, self.heard = profile_t, clock_off, b""
        self.media = "tr2" if profile_t else "trt"

    @property
    def host(self):
        return f"127.0.0.1:{self.port}"

    def answer(self, handler):
        if handler.command == "GET":
            return self._send(handler, 200, "<!doctype html><title>Camera</title>", {"content-type": "text/html"})
        body = handler.rfile.read(int(handler.headers["content-length"]))
        self.heard += str(handler.headers).encode() + body
        envelope = ElementTree.fromstring(body)
        request = envelope.find("s:Body", SPACES)[0]
        space, operation = request.tag[1:].split("}")
        assert space == SPACES[{"/onvif/device_service": "tds", "/onvif/media": self.media}[handler.path]]
        if operation.endswith(("Profiles", "Uri")):  # the others are of the access class PRE_AUTH
            if self.profile_t and not self._has_digest(handler):
                challenge = f'Digest realm="{REALM}", qop="auth", nonce="{NONCE}"'
                return self._send(handler, 401, "", {"www-authenticate": challenge})
            if not self.profile_t and not self._has_token(envelope):
                code = "<s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:NotAuthorized</s:Value></s:Subcode>"
                reason = '<s:Reason><s:Text xml:lang="en">Sender not Authorized</s:Text></s:Reason>'
                return self._send(handler, 400, wrapped(f"<s:Fault><s:Code>{code}</s:Code>{reason}</s:Fault>"))
        return self._send(handler, 200, wrapped(self.response(operation, request.findtext("{*}ProfileToken"))))

    def response(self, operation, token=None):
        prefix = self.media if operation.endswith(("Profiles", "Uri")) else "tds"
        content = {
            "GetSystemDateAndTime": self._clock,
            "GetServices": lambda: self._service("tds", "device_service") + self._service(self.media, "media"),
            "GetProfiles": lambda: "".join(map(self._profile, self.profiles)),
            "GetStreamUri": lambda: self._uri(next(one for one in self.profiles if one.name == token)),
        }[operation]()
        return f"<{prefix}:{operation}Response>{content}</{prefix}:{operation}Response>"

    def _clock(self):
        now = datetime.now(UTC) + self.clock_off
        time, date = (
            "".join(f"<tt:{part}>{getattr(now, part.lower())}</tt:{part}>" for part in parts)
            for parts in (("Hour", "Minute", "Second"), ("Year", "Month", "Day"))
        )
        return (
            "<tds:SystemDateAndTime><tt:DateTimeType>Manual</tt:DateTimeType>"
            f"<tt:DaylightSavings>false</tt:DaylightSavings><tt:UTCDateTime><tt:Time>{time}</tt:Time>"
            f"<tt:Date>{date}</tt:Date></tt:UTCDateTime></tds:SystemDateAndTime>"
        )

    def _service(self, prefix, path):
        return (
            f"<tds:Service><tds:Namespace>{SPACES[prefix]}</tds:Namespace>"
            f"<tds:XAddr>http://{self.host}/onvif/{path}</tds:XAddr>"
            "<tds:Version><tt:Major>21</tt:Major><tt:Minor>12</tt:Minor></tds:Version></tds:Service>"
        )

    def _profile(self, profile):
        (width, height), named = profile.size_px, f"<tt:Name>{profile.name}</tt:Name><tt:UseCount>1</tt:UseCount>"
        source = f'{named}<tt:SourceToken>{profile.view}</tt:SourceToken><tt:Bounds x="0" y="0" width="9" height="9"/>'
        encoder = (
            f"{named}<tt:Encoding>{profile.encoding}</tt:Encoding><tt:Resolution><tt:Width>{width}</tt:Width>"
            f"<tt:Height>{height}</tt:Height></tt:Resolution><tt:Quality>4</tt:Quality>"
        )
        if self.profile_t:
            content = (
                f'<tr2:Name>{profile.name}</tr2:Name><tr2:Configurations><tr2:VideoSource token="s">{source}'
                f'</tr2:VideoSource><tr2:VideoEncoder token="e">{encoder}</tr2:VideoEncoder></tr2:Configurations>'
            )
        else:
            content = (
                f'<tt:Name>{profile.name}</tt:Name><tt:VideoSourceConfiguration token="s">{source}'
                f'</tt:VideoSourceConfiguration><tt:VideoEncoderConfiguration token="e">{encoder}{MULTICAST}'
                "</tt:VideoEncoderConfiguration>"
            )
        return f'<{self.media}:Profiles token="{profile.name}" fixed="true">{content}</{self.media}:Profiles>'

    def _uri(self, profile):
        if self.profile_t:
            return f"<tr2:Uri>{escape(profile.url)}</tr2:Uri>"
        return (
            f"<trt:MediaUri><tt:Uri>{escape(profile.url)}</tt:Uri><tt:InvalidAfterConnect>false</tt:InvalidAfterConnect>"
            "<tt:InvalidAfterReboot>false</tt:InvalidAfterReboot><tt:Timeout>PT0S</tt:Timeout></trt:MediaUri>"
        )

    def _has_token(self, envelope):
        user, digest, nonce, created = (
            envelope.findtext(f".//{{*}}UsernameToken/{{*}}{name}")
            for name in ("Username", "Password", "Nonce", "Created")
        )
        if (
            user != self.user
            or abs(datetime.fromisoformat(created) - datetime.now(UTC) - self.clock_off) > MAX_CLOCK_GAP
        ):
            return False
        return (
            base64.b64decode(digest)
            == hashlib.sha1(base64.b64decode(nonce) + (created + self.password).encode()).digest()
        )

    def _has_digest(self, handler):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        scheme, _, rest = handler.headers.get("authorization", "").partition(" ")
        if scheme != "Digest":
            return False
        given, secret = parse_keqv_list(parse_http_list(rest)), md5(self.user, REALM, self.password)
        return given["response"] == md5(secret, NONCE, given["nc"], given["cnonce"], "auth", md5("POST", handler.path))

    def _send(self, handler, status, text, headers=None):
        handler.send_response(status)
        usual = {"content-type": "application/soap+xml; charset=utf-8", "content-length": len(text.encode())}
        for name, value in (usual | (headers or {})).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(text.encode())


def wrapped(content):
    spaces = " ".join(f'xmlns:{prefix}="{space}"' for prefix, space in SPACES.items())
    return f'<?xml version="1.0" encoding="UTF-8"?><s:Envelope {spaces}><s:Body>{content}</s:Body></s:Envelope>'
