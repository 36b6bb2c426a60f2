"""Downloads from hosts that sign their redirects, fail, or are slow to answer."""

import time
from random import Random

import pytest

from bot.downloads.access import Access, DownloadError, Limits
from bot.downloads.links import find_links
from bot.downloads.opening import open_link
from tests.downloads.hosts import delayed, failing_one_in, serve_signed
from tests.triage.support import serving

DATA = Random(1).randbytes(6_000_000)
STRIDE = 20_000


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


def check_reads(server, starts, name="m.onnx", **limits):
    [link] = find_links(f"{server.url}/{name}")
    with open_link(link, Access(server_url=server.url, limits=Limits(**limits))) as file:
        for start in starts:
            file.seek(start)
            assert file.read(100) == DATA[start : start + 100]


FEW = range(0, len(DATA), 600_000)
MANY = range(0, len(DATA), STRIDE)


def test_a_signed_redirect_is_resolved_once_without_a_range(server):
    serve_signed(server, "m.onnx", DATA)
    check_reads(server, FEW)
    assert ["Range" in headers for address, headers in server.requests if address.endswith(".onnx")] == [True, False]
    assert server.sent < len(DATA) / 10


@pytest.mark.parametrize("starts", [FEW, MANY], ids=["few", "many"])
@pytest.mark.parametrize("signing", [{"signs_whole_file_too": True}, {"uses": 1}, {"uses": 4}], ids=str)
def test_a_refused_signature_is_asked_for_again(server, signing, starts):
    serve_signed(server, "m.onnx", DATA, **signing)
    check_reads(server, starts)
    assert len(server.requests) <= 100


@pytest.mark.parametrize("period", [2, 3, 5])
def test_failed_requests_are_tried_again(server, pauses, period):
    serve_signed(server, "m.onnx", DATA, signs_whole_file_too=True, wrap=failing_one_in(period))
    check_reads(server, MANY)
    assert pauses
    assert len(server.requests) <= 100


def test_a_transfer_that_breaks_off_goes_on_where_it_stopped(server, pauses):
    def break_off(request):
        start, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        part = DATA[start : last + 1]
        headers = {"Content-Range": f"bytes {start}-{last}/{len(DATA)}", "Content-Length": len(part)}
        request.send(206, part[:500_000], headers)
        request.close_connection = True

    server.routes["/m.onnx"] = break_off
    check_reads(server, MANY)
    assert len(pauses) > 5
    assert server.sent < 1.1 * len(DATA)


def test_a_host_without_ranges_that_breaks_off_is_read_again_from_the_start(server, pauses):
    def break_off_once(request):
        server.routes["/m.onnx"] = lambda request: request.send(200, DATA)
        request.send(200, DATA[:200_000], {"Content-Length": len(DATA)})
        request.close_connection = True

    server.routes["/m.onnx"] = break_off_once
    check_reads(server, MANY)


def test_a_host_that_stops_honouring_ranges_is_read_whole(server):
    def one_range(request):
        server.routes["/m.onnx"] = lambda request: request.send(200, DATA)
        request.send_file(DATA)

    server.routes["/m.onnx"] = one_range
    check_reads(server, MANY)
    assert len(server.requests) == 2


def test_a_host_that_stays_down_gets_five_tries_as_far_apart_as_it_asks(server, pauses):
    server.routes["/m.onnx"] = lambda request: request.send(503, b"", {"Retry-After": 1})
    with pytest.raises(DownloadError, match="503"):
        check_reads(server, FEW)
    assert (len(server.requests), pauses) == (5, [1, 1, 1, 2])


@pytest.mark.parametrize("starts", [MANY, MANY[::-1], Random(2).sample(MANY, len(MANY))], ids=["on", "back", "about"])
def test_a_file_takes_at_most_100_requests_however_it_is_read(server, starts):
    server.routes["/m.onnx"] = DATA
    check_reads(server, starts)
    assert len(server.requests) <= 100
    assert server.sent < 1.2 * len(DATA)


def test_ranges_give_way_to_one_stream_where_each_request_is_slow(server):
    server.routes["/m.onnx"] = delayed(DATA, 0.1)
    check_reads(server, MANY[-60:])
    assert len(server.requests) < 40


def test_ranges_are_kept_where_the_stream_is_slow(server):
    def trickle(request):
        start, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        part = DATA[start : last + 1]
        request.send(206, b"", {"Content-Range": f"bytes {start}-{last}/{len(DATA)}", "Content-Length": len(part)})
        for offset in range(0, len(part), 16_384):
            request.wfile.write(part[offset : offset + 16_384])
            time.sleep(0.08)

    server.routes["/m.onnx"] = trickle
    check_reads(server, FEW)
    assert len(server.requests) == len(FEW)


@pytest.mark.parametrize("name", ["模型.onnx", "%E6%A8%A1%E5%9E%8B.onnx"])
def test_a_name_in_another_script_is_requested_as_utf_8(server, name):
    server.routes["/%E6%A8%A1%E5%9E%8B.onnx"] = "/é.onnx".encode().decode("latin-1")  # a redirect with raw bytes
    server.routes["/%C3%A9.onnx"] = DATA
    check_reads(server, FEW, name)
