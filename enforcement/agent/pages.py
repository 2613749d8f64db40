"""How much memory one page fault can bring."""

import mmap
from functools import cache

from capacity.units import KIB, MIB
from enforcement.agent.cgroups import files

_SETTINGS = "/sys/kernel/mm/transparent_hugepage"


@cache
def huge_fault_bytes() -> int:
    """For the faults that the kernel counts apart, as thp_fault_alloc."""
    return files.number(files.read(f"{_SETTINGS}/hpage_pmd_size")) or 2 * MIB


@cache
def fault_bytes() -> int:
    """For any other. From Linux 6.8 on, sizes between a page and a huge page can be turned on."""
    sizes = [mmap.PAGESIZE]
    for folder in files.children(_SETTINGS):
        setting = files.read(f"{folder.path}/enabled")
        if folder.name.startswith("hugepages-") and setting and b"[never]" not in setting:
            sizes.append(int(folder.name.removeprefix("hugepages-").removesuffix("kB")) * KIB)
    return max(size for size in sizes if size < huge_fault_bytes())
