"""Routes for the loopback host that behave as real file hosts do on a bad day."""

import itertools
import time
from urllib.parse import parse_qs, quote, urlsplit


def down(request):
    """The long `Retry-After` spares a test the pauses between tries."""
    request.send(503, b"", {"Retry-After": 3600})


def serve_signed(server, name, data, *, signs_whole_file_too=False, uses=None, wrap=lambda route: route):
    """Redirect to an address that is good for the range that was asked, or without one for any. Returns the link."""
    serials = itertools.count()

    def sign(request):
        signed_range = request.headers.get("Range", "whole" if signs_whole_file_too else "")
        target = f"/signed/{next(serials)}?range={quote(signed_range)}"
        served = itertools.count()
        server.routes[target] = wrap(lambda request: send(request, is_expired=next(served) == uses))
        request.send(302, b"", {"Location": target})

    def send(request, is_expired):
        signed_range = parse_qs(urlsplit(request.path).query).get("range", [None])[0]
        if is_expired or signed_range not in (None, request.headers.get("Range", "whole")):
            server.routes[request.path] = 403
            request.send(403, b"invalid range")
        else:
            request.send_file(data)

    server.routes[f"/{name}"] = wrap(sign)
    return f"{server.url}/{name}"


def failing_one_in(period):
    """Wraps routes, of whose requests one in `period` fails, each time in another way."""
    numbers = itertools.count(1)
    failures = itertools.cycle([503, "hang up", 500, 429, 502])

    def wrap(route):
        def answer(request):
            if next(numbers) % period:
                route(request)
            elif (failure := next(failures)) == "hang up":
                request.close_connection = True
            else:
                request.send(failure, b"")

        return answer

    return wrap


def delayed(data, seconds):
    def answer(request):
        time.sleep(seconds)
        request.send_file(data)

    return answer
