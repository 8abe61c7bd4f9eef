"""The cap on a sandbox's memory.

Only a cgroup makes the kernel cap a group of processes, and a user who is not root cannot count on having one. So the
host adds up what it can see, and the sandbox is refused the kinds of memory that belong to no process.
"""

import errno
import os
import platform
import re
import struct
from contextlib import suppress
from pathlib import Path

import psutil

from issuelens.adapters.sandbox.command import TEMPORARY

_PRIVATE = re.compile(rb"^(?:RssAnon|VmSwap|VmPTE):\s+(\d+) kB", re.MULTILINE)
_SHARED = re.compile(rb"^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +/dev/zero \(deleted\)$", re.MULTILINE)
_SOCKET_BYTES = 212_992  # what Linux lets a socket hold unread, by default
_INODE_BYTES = 1024

# For each processor: its AUDIT_ARCH, the number of shmget, and those of memfd_create, msgget and semget.
PROCESSORS = {"x86_64": (0xC000003E, 29, (319, 68, 64)), "aarch64": (0xC00000B7, 194, (279, 186, 190))}
_IO_URING_SETUP, _MEMFD_SECRET = 425, 447
_X32_CALLS = 0x40000000
_LOAD, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x15, 0x25, 0x06
_CALL, _PROCESSOR, _SIZE_LOW, _SIZE_HIGH = 0, 4, 24, 28  # offsets in `struct seccomp_data`
_SMALL_SEGMENT = 4096  # PostgreSQL does not start without one


def system_call_filter() -> bytes:
    """A seccomp program. A refused call looks like one that the kernel lacks, so most programs use /dev/shm instead."""
    processor, shmget, refused = PROCESSORS[platform.machine()]
    allow, refuse = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS)
    # Each step is (operation, steps to skip if true, steps to skip if false, value).
    steps = [(_LOAD, 0, 0, _PROCESSOR), (_IF_EQUAL, 1, 0, processor), refuse]
    steps += [(_LOAD, 0, 0, _CALL), (_IF_ABOVE, 0, 1, _X32_CALLS - 1), refuse]
    for call in (*refused, _IO_URING_SETUP, _MEMFD_SECRET):
        steps += [(_IF_EQUAL, 0, 1, call), refuse]
    steps += [(_IF_EQUAL, 1, 0, shmget), allow]
    for offset, most in ((_SIZE_HIGH, 0), (_SIZE_LOW, _SMALL_SEGMENT)):
        steps += [(_LOAD, 0, 0, offset), (_IF_ABOVE, 0, 1, most), refuse]
    return b"".join(struct.pack("HBBI", *step) for step in (*steps, allow))


def bytes_used(bubblewrap: int) -> int:
    """The memory of all the sandbox's processes. That includes orphans, which its first process adopts."""
    private = common = 0
    shared: dict[bytes, int] = {}
    with suppress(psutil.NoSuchProcess):
        # The first is bubblewrap's own, which still sees the host's /tmp while it builds the sandbox.
        for process in psutil.Process(bubblewrap).children(recursive=True)[1:]:
            with suppress(OSError, psutil.Error):
                # Once a process's first thread has ended, only its other threads show its memory.
                threads = process.threads() if process.status() == psutil.STATUS_ZOMBIE else []
                alive = next((each.id for each in threads if each.id != process.pid), process.pid)
                folder = Path(f"/proc/{alive}")
                private += sum(map(int, _PRIVATE.findall((folder / "status").read_bytes()))) * 1024
                # Counted whole, since a shared page stays in memory when no process has it resident.
                for start, end, offset, inode in _SHARED.findall((folder / "maps").read_bytes()):
                    shared[inode] = max(shared.get(inode, 0), int(offset, 16) + int(end, 16) - int(start, 16))
                common = common or _files_and_sockets(folder)
    return private + sum(shared.values()) + common


def _files_and_sockets(process: Path) -> int:
    """The memory in the whole sandbox's temporary files and sockets. Any of its processes gives the same answer."""
    total = int((process / "net/sockstat").read_text().split()[2]) * _SOCKET_BYTES
    for path in TEMPORARY:
        room = os.statvfs(f"{process}/root{path}")
        total += (room.f_blocks - room.f_bfree) * room.f_frsize + (room.f_files - room.f_ffree) * _INODE_BYTES
    return total
