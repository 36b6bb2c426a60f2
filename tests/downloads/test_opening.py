import datetime
import io
import socket
import ssl
import time
import zipfile
from random import Random

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from bot.downloads import connection
from bot.downloads.access import Access, DownloadError, Limits
from bot.downloads.links import find_links
from bot.downloads.opening import open_link
from tests.triage.support import onnx_model, serving, triage

DATA = Random(0).randbytes(300_000)
NAMES = ["github.com", "*.githubusercontent.com", "huggingface.co", "*.xethub.hf.co", "www.dropbox.com"]
NAMES += ["*.dl.dropboxusercontent.com", "drive.usercontent.google.com", "models.example.com"]
FILE = "github.com/user-attachments/files/1/m.zip"
DRIVE = "drive.usercontent.google.com/download?id=ID1&export=download&confirm=t"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, NAMES)), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    path = tmp_path_factory.mktemp("tls") / "test.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + signed.public_bytes(pem))
    return path


@pytest.fixture
def private_host(certificate, monkeypatch):
    """An HTTPS server on loopback, to which every name resolves."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with serving(tls) as server:
        answer = [(socket.AF_INET, socket.SOCK_STREAM, 0, "", server.server_address)]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: answer)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        yield server


@pytest.fixture
def host(private_host, monkeypatch):
    monkeypatch.setattr(connection, "is_public", lambda address: True)
    return private_host


def download(url, **access):
    [link] = find_links(url)
    with open_link(link, Access(**access)) as file:
        return file.read()


@pytest.mark.parametrize(
    ("url", "hops"),
    [
        (FILE, [FILE, "objects.githubusercontent.com/a?sig=b%2Fc"]),
        ("github.com/o/r/files/2/m.zip", ["github.com/o/r/files/2/m.zip", "objects.githubusercontent.com/a"]),
        ("github.com/o/r/blob/main/m.pb", ["github.com/o/r/raw/main/m.pb", "raw.githubusercontent.com/o/r/main/m.pb"]),
        (
            "github.com/o/r/releases/download/v1/m.onnx",
            ["github.com/o/r/releases/download/v1/m.onnx", "release-assets.githubusercontent.com/a"],
        ),
        ("huggingface.co/o/r/blob/main/m.onnx", ["huggingface.co/o/r/resolve/main/m.onnx", "cas.xethub.hf.co/a"]),
        (
            "www.dropbox.com/scl/fi/a/m.onnx?rlkey=k&dl=0",
            ["www.dropbox.com/scl/fi/a/m.onnx?rlkey=k&dl=1", "uc1.dl.dropboxusercontent.com/a"],
        ),
        ("drive.google.com/file/d/ID1/view?usp=sharing", [DRIVE]),
        ("drive.google.com/open?id=ID1", [DRIVE]),
    ],
)
def test_each_kind_of_link_is_followed_without_credentials(host, monkeypatch, url, hops):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    host.routes = dict(zip(hops, [*(f"https://{hop}" for hop in hops[1:]), DATA], strict=True))
    assert download(f"https://{url}") == DATA
    assert {name for _, headers in host.requests for name in headers} == {
        "Host",
        "Range",
        "User-Agent",
        "Accept-Encoding",
    }


def test_an_lfs_pointer_is_resolved(host):
    host.routes["raw.githubusercontent.com/o/r/main/m.onnx"] = b"version https://git-lfs.github.com/spec/v1\n"
    host.routes["media.githubusercontent.com/media/o/r/main/m.onnx"] = DATA
    assert download("https://raw.githubusercontent.com/o/r/main/m.onnx") == DATA


def test_drives_confirmation_form_is_submitted_once(host):
    page = b'<!DOCTYPE html><form id="download-form" action="/download"><input name="uuid" value="u"></form>'
    host.routes = {DRIVE: page, "/download?uuid=u": DATA}
    assert download("https://drive.google.com/uc?id=ID1") == DATA
    host.routes["/download?uuid=u"] = page
    with pytest.raises(DownloadError, match="web page"):
        download("https://drive.google.com/uc?id=ID1")


def test_a_host_that_ignores_ranges_or_hangs_up_after_each_is_read_whole(host):
    host.routes[FILE] = lambda request: request.send(200, DATA)
    assert download(f"http://{FILE}") == DATA

    def hang_up(request):
        request.send_file(DATA)
        request.close_connection = True

    host.routes[FILE] = hang_up
    assert download(f"https://{FILE}") == DATA


def drip(request):
    request.send(200, b"", {"Content-Length": 1000})
    for _ in range(1000):
        request.wfile.write(b"x")
        time.sleep(0.02)


def endless(request):
    request.send(200, b"", {"Content-Length": None})
    while True:
        request.wfile.write(DATA)


def cut_short(request):
    request.send(200, DATA, {"Content-Length": len(DATA) + 1})
    request.close_connection = True


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        ("https://models.example.com/m.zip", "redirects, and `models.example.com` is not a host"),
        ("https://github.com.example.com/m.zip", "is not a host"),
        ("https://github.com@models.example.com/m.zip", "is not a host"),
        ("https://github.com:8443/m.zip", "is not a host"),
        ("http://github.com/m.zip", "HTTPS"),
        ("file:///m.zip", "is not a host"),
        ("https://[", "connection failed"),
        ("https://accounts.google.com/signin", "login"),
        (f"https://{FILE}", "redirects too often"),
        (b"\n<!DOCTYPE html><title>Sign in</title>", "login page"),
        (401, "login"),
        (404, "private"),
        (503, "503"),
        (lambda request: request.send(200, b"", {"Content-Length": 10**12}), "larger than 1 MiB.*optriage strip"),
        (endless, "larger than 1 MiB"),
        (DATA * 5, "larger than 1 MiB"),
        (cut_short, "broke off"),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str | int) else "",
)
def test_each_refusal_says_why(host, route, reason):
    host.routes[FILE] = route
    with pytest.raises(DownloadError, match=reason):
        download(f"https://{FILE}", limits=Limits(download_bytes=2**20, retry_pauses=(0,)))
    assert {address for address, _ in host.requests} == {FILE}


@pytest.mark.parametrize("route", [drip, lambda request: time.sleep(2)])
def test_a_slow_download_is_given_up(host, route):
    host.routes[FILE] = route
    with pytest.raises(DownloadError, match="too slow"):
        download(f"https://{FILE}", limits=Limits(download_seconds=0.3))


def test_a_repository_can_allow_another_host_whose_certificate_is_still_checked(host):
    host.routes["/m.zip"] = DATA
    assert download("https://models.example.com/m.zip", extra_hosts=("Example.com",)) == DATA
    with pytest.raises(DownloadError, match="SSLCertVerificationError"):
        download("https://other.example.com/m.zip", extra_hosts=("example.com",))


def test_an_allowed_name_with_a_private_address_gets_no_request(private_host):
    private_host.routes[FILE] = DATA
    with pytest.raises(DownloadError, match="private address"):
        download(f"https://{FILE}")
    assert not private_host.requests


def test_only_the_own_servers_port_is_exempt():
    with serving() as own, serving() as other:
        own.routes["/m.zip"] = f"{other.url}/m.zip"
        with pytest.raises(DownloadError, match="not a host"):
            download(f"{own.url}/m.zip", server_url=own.url)
        assert own.requests and not other.requests


def test_which_addresses_are_public():
    private = (
        "127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fe80::1 fc00::1"
    )
    wrapped = "::ffff:10.0.0.1 2002:a00:1:: 64:ff9b::a00:1 ::10.0.0.1 fec0::1"
    assert not [address for address in f"{private} {wrapped}".split() if connection.is_public(address)]
    assert all(map(connection.is_public, ["140.82.112.3", "2606:50c0:8000::154", "64:ff9b::8c52:7003"]))


@pytest.fixture(scope="module")
def own_server():
    with serving() as server:
        yield server


@given(st.lists(st.tuples(st.integers(0, 310_000), st.integers(0, 40_000)), max_size=12))
def test_the_range_reader_acts_as_the_file_and_fetches_no_byte_twice(own_server, reads):
    own_server.routes["/m.zip"], own_server.sent = DATA, 0
    [link] = find_links(f"{own_server.url}/m.zip")
    with open_link(link, Access(server_url=own_server.url)) as file:
        for start, count in reads:
            file.seek(start)
            assert file.read(count) == DATA[start : start + count]
        assert file.seek(0, io.SEEK_END) == len(DATA)
    assert own_server.sent <= len(DATA)


def test_a_file_that_changes_between_ranges_is_refused(host):
    versions = iter([DATA, DATA + b"more"])
    host.routes[FILE] = lambda request: request.send_file(next(versions))
    with pytest.raises(DownloadError, match="changed"):
        download(f"https://{FILE}")


def test_a_170_mb_model_is_scanned_from_under_5_percent_of_its_bytes():
    model = onnx_model("Mystery", weights=[8_500_000] * 20)
    with serving() as server:
        server.routes["/big.onnx"] = model
        decision = triage(f"{server.url}/big.onnx", converter="tvm", offline=False, server_url=server.url)
    assert "1 blocker in `big.onnx`" in decision.reply
    assert server.sent < 0.05 * len(model)


def test_a_compressed_model_takes_few_requests_and_counts_against_the_size_limit():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as file:
        file.writestr("m.onnx", onnx_model("Mystery", weights=[2_000_000] * 10))
    with serving() as server:
        server.routes["/m.zip"] = archive.getvalue()
        options = {"converter": "tvm", "offline": False, "server_url": server.url}
        assert "1 blocker in `m.zip/m.onnx`" in triage(f"{server.url}/m.zip", **options).reply
        assert len(server.requests) < 30
        refusal = triage(f"{server.url}/m.zip", limits=Limits(download_bytes=2**20), **options).reply
    assert "larger than 1 MiB" in refusal
    assert refusal.count("optriage strip") == 1
