"""Who may use the app, and what uploads can do."""

import json
import signal
import subprocess
import sys
import urllib.parse

import pytest

from tests.app.client import ask
from urn_jax.documents import limits


@pytest.fixture
def address(start):
    with start() as found:
        yield found


@pytest.fixture
def report(address):
    return f"{address}reports/{ask(address, 'POST', 'reports')[1]['id']}/"


def test_only_its_own_pages_with_the_token_are_served(address):
    host = urllib.parse.urlsplit(address).netloc
    assert host.startswith("127.0.0.1:")
    assert ask(address, "GET", Origin=f"http://{host}")[0] == 200
    for path in ("/", "/reports", "/wrong/reports", address[:-2] + "/reports"):
        assert ask(address, "GET", path)[0] == 403
    assert ask(address, "GET", Host="journal.example")[0] == 403
    for origin in ("http://journal.example", "http://127.0.0.1:1", "null"):
        assert ask(address, "POST", "reports", Origin=origin)[0] == 403
    assert ask(address, "GET", "reports") == (200, [])


def test_uploaded_names_never_become_paths(report, tmp_path):
    for name in ("../../evil.pdf", "..\\..\\evil.pdf", "evil.\0/", "", "evil." + "x" * 999):
        query = urllib.parse.urlencode({"name": name})
        status, job = ask(report, "PUT", f"files?{query}", b"content")
        assert status == 200
    assert job["names"][:2] == ["evil.pdf", "evil (2).pdf"]
    assert len(list(tmp_path.glob("reports/*/inputs/*"))) == len(set(job["names"])) == 5
    assert not list(tmp_path.rglob("*evil*"))
    for name in ("job.json", "..%2Fjob.json", "report.html"):
        assert ask(report, "GET", name)[0] == 404


@pytest.mark.parametrize("chunked", [False, True])
def test_an_upload_over_the_limit_leaves_only_its_message(report, tmp_path, monkeypatch, chunked):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    body = iter([bytes(101)]) if chunked else bytes(101)
    assert ask(report, "PUT", "files?name=big.pdf", body)[0] == 413
    _, job = ask(report, "PUT", "files?name=small.pdf", bytes(100))
    assert job["names"] == ["small.pdf"]
    assert job["errors"] == ["big.pdf: 101 bytes is over the limit of 100"]
    assert len(list(tmp_path.glob("reports/*/inputs/*"))) == 1


def test_a_box_that_is_none_is_refused(report):
    ask(report, "PUT", "files?name=a.png", b"content")
    good = {"input": 1, "figure": 1, "box": [0, 0, 9, 9], "kind": "blot"}
    for change in ({"input": 2}, {"box": [9, 0, 0, 9]}, {"box": [0.5, 0, 9, 9]}, {"kind": "x"}):
        assert ask(report, "POST", "boxes", json.dumps(good | change))[0] == 400
    assert ask(report, "POST", "boxes", "{")[0] == 400


def test_the_command_prints_its_address_and_ends_quietly(tmp_path):
    line = [sys.executable, "-m", "urn_jax", "app", "--no-browser", "--out", tmp_path]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as app:
        try:
            status, page = ask(app.stdout.readline().split()[-1], "GET")
        finally:
            app.send_signal(signal.SIGTERM)
        assert "Traceback" not in app.communicate()[1]
    assert (status, "Drop manuscripts here" in page, app.returncode) == (200, True, 0)
