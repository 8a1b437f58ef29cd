"""Where the server is and how to get in, by the same rules and variables as the CLI."""

import codecs
import ipaddress
import os
import re
from pathlib import Path
from typing import NamedTuple

from sdm.errors import FailedPreconditionError, InvalidArgumentError

FilePath = str | os.PathLike[str]

DEFAULT_SERVER = "127.0.0.1:50051"

# Where Debian, Red Hat, SUSE and Alpine keep the authorities that the system trusts.
SYSTEM_AUTHORITIES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)

_ON = ("1", "true", "yes")
_OFF = ("0", "false", "no")


class Tls(NamedTuple):
    """The content of PEM files, and the name that the server's certificate must have."""

    authorities: bytes | None
    key: bytes | None
    certificate: bytes | None
    server_name: str


def is_loopback(server: str) -> bool:
    host = server.rpartition(":")[0] or server
    if server.startswith("unix:") or host in ("localhost", "[::1]"):
        return True
    try:
        return ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        return False


def find_server(server: str | None) -> str:
    return str(_setting(server, "server", "SDM_SERVER") or _listening_address() or DEFAULT_SERVER)


def split_targets(servers: str) -> list[str]:
    """A comma in one of gRPC's own forms is gRPC's to read."""
    if servers.startswith(("unix:", "ipv4:", "ipv6:")):
        return [servers]
    targets = [target.strip() for target in servers.split(",")]
    if not all(targets):
        raise InvalidArgumentError("an address of a server is empty")
    return targets


def find_token(server: str, token: str | None, token_file: FilePath | None) -> str:
    """The token to send, which is empty if there is none."""
    if token is None:
        if token_file := _setting(token_file, "token_file", "SDM_CLIENT_TOKEN_FILE"):
            token = _as_token(_read(token_file, "token"))
        else:
            token = os.environ.get("SDM_TOKEN", "").strip()
            if not token and _is_own_server(server):
                token = os.environ.get("SDM_ADMIN_TOKEN") or _generated_token()
    token = token.strip()
    if not re.fullmatch("[!-~]*", token):
        raise InvalidArgumentError("the token must be one word of ASCII characters")
    return token


def find_tls(
    tls: bool | None,
    ca: FilePath | None,
    cert: FilePath | None,
    key: FilePath | None,
    server_name: str | None,
) -> Tls | None:
    """None stands for no TLS."""
    ca = _setting(ca, "tls_ca", "SDM_TLS_CA")
    cert = _setting(cert, "tls_cert", "SDM_CLIENT_TLS_CERT")
    key = _setting(key, "tls_key", "SDM_CLIENT_TLS_KEY")
    name = str(_setting(server_name, "tls_server_name", "SDM_TLS_SERVER_NAME") or "")
    if not (_switch(tls, "tls", "SDM_TLS") or ca or cert or key or name):
        return None
    if bool(cert) != bool(key):
        raise InvalidArgumentError("a TLS certificate and its key go together; give both")
    paths = (ca or _system_authorities(), key, cert)
    authorities, key_pem, cert_pem = (_read(path, "TLS") if path else None for path in paths)
    return Tls(authorities, key_pem, cert_pem, name)


def check_cleartext_token(server: str, allowed: bool | None) -> None:
    if all(map(is_loopback, split_targets(server))):
        return
    if not _switch(allowed, "allow_cleartext_token", "SDM_ALLOW_CLEARTEXT_TOKEN"):
        raise FailedPreconditionError(
            f"the token would travel to {server} in the clear; use TLS or, on a network that you "
            "trust, allow it (allow_cleartext_token=True)"
        )


def _system_authorities() -> str | None:
    """Left to itself, grpcio trusts only the list that it ships, and so no company's authority."""
    for variable in ("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "SSL_CERT_FILE"):
        if path := os.environ.get(variable):
            return path
    return next((path for path in SYSTEM_AUTHORITIES if os.path.isfile(path)), None)


def _listening_address() -> str | None:
    """Where a server that shares this environment can be called, if SDM_LISTEN tells."""
    host, colon, port = os.environ.get("SDM_LISTEN", "").rpartition(":")
    if not colon or port == "0":
        return None
    return f"{'127.0.0.1' if host in ('0.0.0.0', '[::]') else host}:{port}"


def _is_own_server(server: str) -> bool:
    """Any other local port may be another user's, or a tunnel, and must not get our admin token."""
    host, _, port = server.rpartition(":")
    listen = os.environ.get("SDM_LISTEN", "")
    own_ports = [address.rpartition(":")[2] for address in (DEFAULT_SERVER, listen)]
    if host in ("127.0.0.1", "localhost"):
        return port in own_ports
    return server == listen and is_loopback(server)


def _switch(given: bool | None, argument: str, variable: str) -> bool:
    word = os.environ.get(variable, "0") if given is None else str(given)
    if word.lower() not in _ON + _OFF:
        source = variable if given is None else argument
        raise InvalidArgumentError(f"{source} cannot be {word!r:.40}; give true or false")
    return word.lower() in _ON


def _setting(given: FilePath | None, argument: str, variable: str) -> FilePath | None:
    """An empty value is most often an unset shell variable, and must not turn a safeguard off."""
    value = os.environ.get(variable) if given is None else given
    if value == "":
        source = variable if given is None else argument
        raise InvalidArgumentError(f"{source} is empty; give it a value, or leave it out")
    return value


def _read(path: FilePath, what: str) -> bytes:
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(
            f"cannot read the {what} file {path}: {error.strerror}"
        ) from None
    if not content.removeprefix(codecs.BOM_UTF8).strip():
        raise InvalidArgumentError(f"the {what} file {path} is empty")
    return content


def _as_token(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def _generated_token() -> str:
    """The token that a server on this machine generated, if this user may read it."""
    data_home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    folder = Path(os.environ.get("SDM_DATA_DIR") or Path(data_home, "sdm"))
    try:
        return _as_token((folder / "token").read_bytes())
    except OSError:
        return ""
