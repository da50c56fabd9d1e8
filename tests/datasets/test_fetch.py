import hashlib
import http.server
import threading

import pytest

from sklearn_kt.datasets import (
    _fetch,
    fetch_assistments_2009,
    fetch_assistments_2015,
    fetch_kdd_2010,
)

CONTENT = {"train": b"2\n4,5\n1,0\n1\n4\n0\n", "test": b"1\n5\n1\n"}


def content_of(name):
    return CONTENT[name.removesuffix(".csv").rpartition("_")[2]]


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server of made-up files, which takes the place of the real one."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if server.reachable:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(content_of(self.path) + server.extra)

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.reachable, server.extra = [], True, b""
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    checksums = {name: hashlib.sha256(content_of(name)).hexdigest() for name in _fetch._SHA256}
    monkeypatch.setattr(_fetch, "_SHA256", checksums)
    monkeypatch.setattr(_fetch, "_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SKLEARN_KT_CACHE", str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("fetch", "stem", "credit"),
    [
        (fetch_assistments_2009, "0910_c", "Heffernan"),
        (lambda **options: fetch_assistments_2009("a", **options), "0910_a", "Heffernan"),
        (fetch_assistments_2015, "2015_builder", "Heffernan"),
        (fetch_kdd_2010, "CAT", "Stamper"),
    ],
)
def test_downloads_once(server, fetch, stem, credit):
    log = fetch()
    assert log["student"].tolist() == [0, 0, 1, 2]
    assert log["split"].tolist() == ["train", "train", "train", "test"]
    assert credit in log.attrs["credit"]
    assert fetch(subset="test").to_numpy().tolist() == [[2, 5, 1, "test"]]
    assert server.requests == [f"/{stem}_train.csv", f"/{stem}_test.csv"]


def test_a_wrong_checksum_is_not_cached(server, tmp_path):
    server.extra = b"\n"
    with pytest.raises(OSError, match="SHA256"):
        fetch_kdd_2010()
    assert not list((tmp_path / "cache").iterdir())


def test_without_a_network_the_error_says_what_to_do(server, tmp_path):
    server.reachable = False
    with pytest.raises(OSError, match="download failed") as error:
        fetch_kdd_2010(data_home=tmp_path)
    for split, content in CONTENT.items():
        path = tmp_path / f"CAT_{split}.csv"
        assert f"save {_fetch._URL}{path.name}\n    as {path}" in str(error.value)
        path.write_bytes(content)
    assert len(fetch_kdd_2010(data_home=tmp_path)) == 4


def test_download_can_be_forbidden(server):
    with pytest.raises(OSError, match="download_if_missing is False"):
        fetch_kdd_2010(download_if_missing=False)
    assert not server.requests
