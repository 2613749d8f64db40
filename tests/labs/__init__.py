"""Throwaway machines with real cgroups. Prefix a command with one of these, and run it from the checkout."""

import os
import platform
import shutil
from pathlib import Path

from tests.support.needs import need

_FOLDER = Path(__file__).parent
_FIRST_IN_LINE = ("nice", "-n", "-10")  # what they measure must not depend on the tests beside them
_V1_CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "freezer", "pids")


def cgroup_v1_sandbox():
    """A private cgroup v1 tree, private PIDs, and loopback alone. Files are shared with the caller."""
    need(platform.system() == "Linux" and os.geteuid() == 0, "root on Linux, for the cgroup v1 sandbox")
    has_v1 = all(Path("/sys/fs/cgroup", name, "cgroup.procs").exists() for name in _V1_CONTROLLERS)
    need(has_v1, "a cgroup v1 host: the v1 sandbox cannot run on a cgroup v2 host")
    need(shutil.which("ip") and shutil.which("unshare"), "iproute2 and util-linux, for the cgroup v1 sandbox")
    return [*_FIRST_IN_LINE, str(_FOLDER / "cgroup-sandbox")]


def cgroup_v2_machine():
    """An emulated machine with cgroup v2, systemd, blank disks and no network. Only its output comes back."""
    need(platform.machine() == "x86_64" and shutil.which("apt-get"), "Debian on x86-64, for the cgroup v2 machine")
    need(os.geteuid() == 0, "root, for the cgroup v2 machine")
    programs = ("qemu-system-x86_64", "cpio", "depmod", "xz", "systemd-run", "dbus-daemon", "mkfs.ext4")
    packages = "qemu-system-x86, cpio, kmod, xz-utils, systemd, dbus and e2fsprogs"
    need(all(map(shutil.which, programs)), f"{packages}, for the cgroup v2 machine")
    return [*_FIRST_IN_LINE, "env", "INIT=systemd", "DISK=1", "DOCKER=1", "TIMEOUT=900", str(_FOLDER / "vm" / "run")]
