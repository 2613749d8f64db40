"""Where the site listens, and the names by which it may be reached there."""

import argparse
import errno
import os
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self

import psutil

from capacity.errors import UserError

HINTS = {
    errno.EADDRINUSE: "Choose another --port.",
    errno.EACCES: "Choose a --port above 1023.",
    errno.EADDRNOTAVAIL: "Give --bind an address of this machine.",
}


def add_address_arguments(parser: argparse.ArgumentParser, default_port: int = 8000) -> None:
    parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 for all (default: %(default)s)")
    parser.add_argument("--port", default=str(default_port), metavar="N", help="default: %(default)s")


@dataclass(frozen=True)
class Address:
    ip: IPv4Address | IPv6Address
    port: int

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> Self:
        bind, port = arguments.bind, arguments.port
        if not (port.isdecimal() and 1 <= int(port) <= 65535):
            raise UserError(f"--port must be a number from 1 to 65535, not {port!r}.")
        try:
            return cls(ip_address("127.0.0.1" if bind == "localhost" else bind.strip("[]")), int(port))
        except ValueError:
            raise UserError(f"--bind must be an IP address such as 127.0.0.1 or 0.0.0.0, not {bind!r}.") from None

    @property
    def local_ip(self) -> str:
        """Where this machine reaches the site."""
        if self.ip.is_unspecified:
            return "127.0.0.1" if self.ip.version == 4 else "::1"
        return str(self.ip)

    @property
    def url(self) -> str:
        return f"http://{_as_host(self.local_ip)}:{self.port}"

    def reserve(self) -> socket.socket:
        """Granian shares its port with any other granian, so it would not notice that the port is taken."""
        family = socket.AF_INET if self.ip.version == 4 else socket.AF_INET6
        try:
            return socket.create_server((str(self.ip), self.port), family=family)
        except OSError as error:
            place, number = f"{_as_host(str(self.ip))}:{self.port}", error.errno or errno.EINVAL
            raise UserError(f"cannot listen on {place}: {os.strerror(number)}. {HINTS.get(number, '')}") from None

    def host_names(self) -> list[str]:
        """Never `*`, which would let any web page reach the site by DNS rebinding."""
        names = [self.local_ip]
        if not self.ip.is_loopback:
            name = socket.gethostname()
            short_name = name.partition(".")[0]
            names += [name, short_name, f"{short_name}.local", socket.getfqdn(name)]
        if self.ip.is_unspecified:
            names += _interface_addresses()
        return [_as_host(name) for name in dict.fromkeys(names)]


def _interface_addresses() -> list[str]:
    return [
        each.address.partition("%")[0]
        for addresses in psutil.net_if_addrs().values()
        for each in addresses
        if each.family in (socket.AF_INET, socket.AF_INET6)
    ]


def _as_host(name: str) -> str:
    return f"[{name}]" if ":" in name else name
