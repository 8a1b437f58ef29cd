"""Where the server is and how to get in, by the same rules and variables as the CLI."""

import ipaddress
import os
import re
from pathlib import Path

import grpc

from sdm.errors import FailedPreconditionError, InvalidArgumentError

FilePath = str | os.PathLike[str]

DEFAULT_SERVER = "127.0.0.1:50051"


def is_loopback(server: str) -> bool:
    host = server.rpartition(":")[0] or server
    if server.startswith("unix:") or host in ("localhost", "[::1]"):
        return True
    try:
        return ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        return False


def find_token(server: str, token: str | None, token_file: FilePath | None) -> str:
    """The token to send, which is empty if there is none."""
    if token is None:
        if token_file := token_file or os.environ.get("SDM_CLIENT_TOKEN_FILE"):
            token = _as_token(_read(token_file, "token"))
        else:
            token = os.environ.get("SDM_TOKEN", "").strip()
            if not token and is_loopback(server):
                token = _generated_token()
    token = token.strip()
    if not re.fullmatch("[!-~]*", token):
        raise InvalidArgumentError("the token must be one word of ASCII characters")
    return token


def tls_credentials(
    tls: bool | None, ca: FilePath | None, cert: FilePath | None, key: FilePath | None
) -> grpc.ChannelCredentials | None:
    """None stands for no TLS."""
    ca = ca or os.environ.get("SDM_TLS_CA")
    cert = cert or os.environ.get("SDM_CLIENT_TLS_CERT")
    key = key or os.environ.get("SDM_CLIENT_TLS_KEY")
    if not (_switch(tls, "SDM_TLS") or ca or cert or key):
        return None
    if bool(cert) != bool(key):
        raise InvalidArgumentError("a TLS certificate and its key go together; give both")
    return grpc.ssl_channel_credentials(
        *(_read(path, "TLS") if path else None for path in (ca, key, cert))
    )


def check_cleartext_token(server: str, allowed: bool | None) -> None:
    if not is_loopback(server) and not _switch(allowed, "SDM_ALLOW_CLEARTEXT_TOKEN"):
        raise FailedPreconditionError(
            f"the token would travel to {server} in the clear; use TLS or, on a network that you "
            "trust, allow it (allow_cleartext_token=True)"
        )


def _switch(given: bool | None, variable: str) -> bool:
    return os.environ.get(variable) == "1" if given is None else given


def _read(path: FilePath, what: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InvalidArgumentError(
            f"cannot read the {what} file {path}: {error.strerror}"
        ) from None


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
