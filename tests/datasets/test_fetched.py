import hashlib
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ensemble_cli.datasets import fetched
from ensemble_cli.datasets.fetched import FETCHED, Fetched, fetch
from ensemble_cli.errors import InputError

CONTENT = b" 1.5 \t2 10\n-3 4e-1 20\n\n"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Every test here fetches from this server, into an empty folder."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.status, server.paths = CONTENT, 200, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(fetched, "ADDRESS", f"http://127.0.0.1:{server.server_port}/{{stem}}")
        monkeypatch.setitem(FETCHED, "toy", Fetched("toy", "", hashlib.sha256(CONTENT).hexdigest()))
        monkeypatch.setenv("ENSEMBLE_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_a_set_is_downloaded_once_and_has_its_target_last(server):
    fetch("toy")
    data = fetch("toy")
    assert data.inputs.tolist() == [[1.5, 2], [-3, 0.4]]
    assert data.target.tolist() == [10, 20]
    assert server.paths == ["/toy"]


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (200, CONTENT[:9], "Could not fetch toy|wrong SHA-256"),
        (200, CONTENT.replace(b"1", b"7"), "wrong SHA-256"),
        (404, CONTENT, "Could not fetch toy"),
    ],
    ids=["truncated", "wrong hash", "not found"],
)
def test_a_bad_download_leaves_nothing_behind(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=cause):
        fetch("toy")
    assert list((tmp_path / "data").iterdir()) == []


def test_offline_the_message_says_which_file_to_put_where(monkeypatch, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/toy"
        monkeypatch.setattr(fetched, "ADDRESS", url)
        with pytest.raises(InputError) as refusal:
            fetch("toy")
        path = tmp_path / "data" / "toy.txt"
        assert f"Save {url} as {path}" in str(refusal.value)
        path.write_bytes(CONTENT)
        assert fetch("toy").target.tolist() == [10, 20]


def test_a_users_file_with_another_hash_is_refused_and_kept(server, tmp_path):
    path = tmp_path / "data" / "toy.txt"
    path.parent.mkdir()
    path.write_text("mine")
    with pytest.raises(InputError, match="SHA-256 differs"):
        fetch("toy")
    assert path.read_text() == "mine"
    assert server.paths == []


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'uci-yacht'"):
        fetch("uci-yaht")


def test_listing_the_sets_imports_neither_pandas_nor_pooch():
    code = "import sys, ensemble_cli.datasets.fetched; print({'pandas', 'pooch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
