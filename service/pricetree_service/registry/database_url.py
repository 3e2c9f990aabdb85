"""Reading a database's URL. No error repeats it: in a malformed one, a password can be in any part."""

import re
from urllib.parse import unquote

import sqlalchemy as sa

from pricetree_models.errors import BadOption

_EXAMPLES = "such as sqlite:////data/registry.db or postgresql://user:password@host/database"

# libpq's list of servers, which SQLAlchemy's parser does not know: postgresql://user@one:5432,two:5433/database
_SERVER = r"(\[[\w:.%]+\]|[\w.-]+)(?::(\d+))?"
_WITH_SERVER_LIST = re.compile(rf"(?P<start>[\w+]+://([^@]*@)?)(?P<servers>{_SERVER}(,{_SERVER})+)(?P<end>[/?].*)?")
# An unescaped @ puts the rest of the password into the host. A second @ is right only in an option's value.
_STRAY_AT = re.compile(r"[\w+]+://[^:/]*:[^@]*@(?![^@]*\?\w+=).*@")
_HOST = re.compile(r"[\w.:%-]*")
_DEFAULT_PORT = "5432"


def parse_url(text: str, subject: str = "PRICETREE_DATABASE_URL") -> sa.URL:
    """`subject` is what errors call it."""
    not_a_url = f"{subject} is not a database URL, {_EXAMPLES}."
    text = text.strip()
    try:
        url = _parse_with_server_list(text)
    except (sa.exc.ArgumentError, ValueError):
        raise BadOption(not_a_url) from None
    if is_sqlite(url):
        if url.host or url.username or url.password or url.port:
            raise BadOption(f"An SQLite URL has no host, so a path follows three slashes, {_EXAMPLES}.")
        if url.database in (None, "", ":memory:"):
            raise BadOption(f"{subject} names no file, so it holds nothing. Use one {_EXAMPLES}.")
        return url
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise BadOption(f"{subject} must name SQLite or PostgreSQL, {_EXAMPLES}.")
    if "@" in (url.host or "") or _STRAY_AT.match(text):
        raise BadOption(f"{subject} has a stray @. In a password, write it as %40.")
    if not _HOST.fullmatch(url.host or ""):
        raise BadOption(not_a_url)
    host = unquote(url.host or "")
    if host.startswith("/"):  # libpq's way to name a socket's folder: postgresql://%2Fvar%2Frun%2Fpostgresql/database
        return url._replace(host=None).update_query_dict({"host": host})
    return url


def is_sqlite(url: sa.URL) -> bool:
    return url.get_backend_name() == "sqlite"


def describe(url: sa.URL) -> str:
    """Where the database is, for messages: a file, or a server without the user, the database or the options."""
    if is_sqlite(url):
        return f"sqlite:///{url.database}"
    if url.host:
        return sa.URL.create("postgresql", host=url.host, port=url.port).render_as_string()
    hosts = ",".join(url.normalized_query.get("host", ())).split(",")
    if hosts[0].startswith("/"):
        return "PostgreSQL's socket"
    return "postgresql://" + ",".join(host for host in hosts if _HOST.fullmatch(host))


def _parse_with_server_list(text: str) -> sa.URL:
    """A list of servers moves into the options `host` and `port`, which mean the same to libpq."""
    match = _WITH_SERVER_LIST.fullmatch(text)
    if match is None:
        return sa.make_url(text)
    servers = re.findall(_SERVER, match["servers"])
    options = {
        "host": ",".join(host.strip("[]") for host, _ in servers),
        "port": ",".join(port or _DEFAULT_PORT for _, port in servers),
    }
    return sa.make_url(match["start"] + (match["end"] or "")).update_query_dict(options)
