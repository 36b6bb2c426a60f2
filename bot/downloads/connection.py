"""A connection that cannot be led to a private address."""

import ipaddress
import socket
import ssl
from http.client import HTTPS_PORT, HTTPConnection
from urllib.parse import urlsplit

from bot.core.text import code
from bot.downloads.access import DownloadError

NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        ip = _destination(ip)
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))


def _destination(ip: ipaddress.IPv6Address) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Three forms of IPv6 address reach the IPv4 address inside them."""
    if ip in NAT64:
        return ipaddress.IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour or ip


class CheckedConnection(HTTPConnection):
    """Connects to the very address that it checked, so that a second DNS answer cannot differ."""

    def __init__(self, url: str, is_own_server: bool) -> None:
        parts = urlsplit(url)
        self.is_encrypted = parts.scheme == "https"
        if self.is_encrypted:
            self.default_port = HTTPS_PORT
        super().__init__(parts.netloc)
        self.is_own_server = is_own_server

    def connect(self) -> None:
        answers = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        addresses = [(str(address[0]), int(address[1])) for *_, address in answers]
        if not self.is_own_server and not all(is_public(ip) for ip, _ in addresses):
            raise DownloadError(f"{code(self.host)} has a private address", "refused")
        for address in addresses:
            try:
                self.sock = socket.create_connection(address, self.timeout)
                break
            except OSError:
                if address is addresses[-1]:
                    raise
        if self.is_encrypted:
            self.sock = ssl.create_default_context().wrap_socket(self.sock, server_hostname=self.host)
