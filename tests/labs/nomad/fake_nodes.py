"""Clients that exist only in the lab's server. Their allocations stay pending, but hold capacity."""

import uuid
from contextlib import suppress

import msgspec

RPC_PORT = 4647


def fake_node(name, datacenter="fake", cores=8, mhz=2500, mib=32768, compute=None, **fields):
    """`compute` overrides the total MHz, as `cpu_total_compute` does. `fields` are a Node's, such as Meta."""
    network = {"Mode": "host", "Device": "lo", "IP": "127.0.0.1", "CIDR": "127.0.0.1/32", "MBits": 1000}
    topology = {
        "Nodes": "\0",
        "Cores": [{"ID": number, "Grade": True, "BaseSpeed": mhz} for number in range(cores)],
        "OverrideTotalCompute": compute or 0,
    }
    attributes = {"kernel.name": "linux", "nomad.version": "1.11.3", "driver.exec": "1", "driver.docker": "1"}
    return {
        "ID": str(uuid.uuid4()),
        "SecretID": str(uuid.uuid4()),
        "Name": name,
        "Datacenter": datacenter,
        "NodePool": "default",
        "Status": "ready",
        "Attributes": attributes | {"cpu.numcores": str(cores), "cpu.frequency": str(mhz)},
        "Drivers": {driver: {"Detected": True, "Healthy": True} for driver in ("exec", "docker")},
        "NodeResources": {
            "Networks": [network],
            "Memory": {"MemoryMB": mib},
            "Disk": {"DiskMB": 500_000},
            "Cpu": {"CpuShares": compute or cores * mhz, "TotalCpuCores": cores},
            "Processors": {"Topology": topology},
        },
        "ReservedResources": {"Cpu": {"CpuShares": 0}, "Memory": {"MemoryMB": 0}},
    } | fields


def register(connection, nodes):
    """`connection` is a fresh socket in the lab's network."""
    connection.connect(("127.0.0.1", RPC_PORT))
    connection.sendall(b"\x01")  # selects Nomad's RPC protocol
    for number, node in enumerate(nodes):
        call = [{"ServiceMethod": "Node.Register", "Seq": number}, {"Region": "global", "Node": node}]
        connection.sendall(b"".join(map(msgspec.msgpack.encode, call)))
        header = _receive(connection)
        assert not header["Error"], header["Error"]


def _receive(connection):
    pair = b"\x92"  # so that a header and its body read as one array
    while data := connection.recv(2**16):
        pair += data
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(pair, type=tuple[dict, msgspec.Raw])[0]
    raise EOFError("the lab's server hung up")
