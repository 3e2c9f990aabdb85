"""No part of a URL that can hold a secret is repeated, however malformed the URL is."""

import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pricetree_models.errors import BadFile
from pricetree_models.read.sources.locations import display_name
from support import read

SECRET = "s3cr3tw0rd"
TABLE = b"price,bedrooms\n" + b"90,2\n120,3\n" * 10
REDIRECTS = {
    "/moved": f"/{SECRET}/a.csv?key={SECRET}",
    "/to-scheme": f"{SECRET}://127.0.0.1/a.csv",
    "/to-port": f"http://127.0.0.1:{SECRET}/a.csv",
    "/loop": f"/loop?{SECRET}",
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = self.path.partition("?")[0]
        if route == "/garbled":
            self.wfile.write(f"no status for {self.path}\r\n\r\n".encode())
        elif route == "/missing":
            self.send_error(404, f"There is no {self.path}")
        elif route in REDIRECTS:
            self.send_response(302)
            self.send_header("Location", REDIRECTS[route])
            self.end_headers()
        else:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(TABLE)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("http://{host}/share/{secret}", "download"),
        ("http://{host}/share/{secret}.csv", "download"),
        ("http://{host}/{secret}/listings.csv.gz", "listings.csv.gz"),
        ("http://{host}/a.csv;jsessionid={secret}", "a.csv"),
        ("http://{host}/a.csv%3Bjsessionid={secret}", "download"),
        ("http://{host}/a.csv?key={secret}/b.csv#{secret}", "a.csv"),
        (" http://me:{secret}@{host}/a.csv\n", "a.csv"),
        ("http://me:[{secret}@{host}/a.csv", "a.csv"),
        ("http://{host}/moved", "download"),
    ],
)
def test_a_download_keeps_only_a_plain_file_name(template, name, host, caplog):
    caplog.set_level(logging.DEBUG)
    report = read(template.format(host=host, secret=SECRET)).report
    assert [file.name for file in report.files] == [name]
    assert SECRET not in report.model_dump_json() + caplog.text


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("ftp://me:{secret}@{host}/a.csv", "only a URL that starts with http"),
        ("postgresql://me:{secret}@{host}", "only a URL that starts with http"),
        ("http:/me:{secret}@{host}/a.csv", "only a URL that starts with http"),
        ("<http://{host}/{secret}>", "only a URL that starts with http"),
        ("me:{secret}@{host}/a.csv", "only a URL that starts with http"),
        ("files.example/{secret}/a.csv", "only a URL that starts with http"),
        ("http://127.0.0.1:{secret}/x@{host}/a.csv", "write / as %2F"),
        ("http://[{secret}]/a.csv", "not a valid"),
        ("http://{host}/to-scheme", "redirects to"),
        ("http://{host}/to-port", "download failed"),
        ("http://{host}/loop", "TooManyRedirects"),
        ("http://{host}/missing?{secret}", "404 Not Found"),
        ("http://{host}/garbled?{secret}", "download failed"),
        ("https://me:{secret}@{host}/{secret}", "download failed.*SSL"),
    ],
)
def test_an_error_repeats_no_secret(template, message, host):
    with pytest.raises(BadFile, match=message) as raised:
        read(template.format(host=host, secret=SECRET))
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("name", ["Paris_2025-06-01.parquet", "my listings2024.CSV.zip", "zürich.xlsx"])
def test_a_plain_name_is_kept(name):
    assert display_name(f"https://files.example/data/{name}?key=1") == name


@pytest.mark.parametrize("stem", ["kQzXbTrw", "3f2b8c1e-9d4a-4b7e", "8410293847561029", "qwhzkdlrmvnxbtspajfy"])
def test_a_token_is_no_plain_name(stem):
    assert display_name(f"https://files.example/{stem}.csv") == "download"


def test_a_path_is_still_read_and_named(tmp_path):
    odd = tmp_path / "me@home; #2.csv"
    odd.write_bytes(TABLE)
    assert read(odd).report.files[0].name == odd.name
    with pytest.raises(BadFile, match=r"No such file or directory: .*gone\.csv"):
        read(tmp_path / "gone.csv")
