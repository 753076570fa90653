"""The system call filter for Linux. It closes the ways out that namespaces leave open.

- A read-only mount does not stop `connect`, so a Unix socket inside a share could be reached. A pair of datagram
  sockets can be pointed at one too. Pairs of stream sockets stay, as Node and Python need them.
- Some socket families, such as AF_VSOCK, ignore the network namespace.
- io_uring makes sockets without the `socket` call.
- The kernel's keyrings can hold the owner's secrets.
"""

import errno
import struct
from typing import Final, NamedTuple


class Processor(NamedTuple):
    """The kernel's numbers for one kind of processor."""

    audit_arch: int
    socket: int
    socketpair: int
    keyring_calls: tuple[int, int, int]  # add_key, request_key, keyctl


PROCESSORS: Final = {
    "x86_64": Processor(0xC000003E, 41, 53, (248, 249, 250)),
    "aarch64": Processor(0xC00000B7, 198, 199, (217, 218, 219)),
}
_IO_URING_SETUP: Final = 425
_X32_CALLS: Final = 0x40000000  # from here up, x86_64 has the same calls under other numbers

_AF_INET, _AF_INET6, _AF_NETLINK = 2, 10, 16
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE_MASK = 1, 5, 0xF

# Classic BPF's operations, and the places in `struct seccomp_data` that they read.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM


class _Step(NamedTuple):
    """An instruction. A test jumps to the label `then` or `otherwise`; with no label, it goes on to the next."""

    operation: int
    value: int
    then: str = ""
    otherwise: str = ""


def program(processor: Processor) -> bytes:
    return _assemble(
        _Step(_LOAD, _ARCH),
        _Step(_IF_EQUAL, processor.audit_arch, otherwise="refuse"),
        _Step(_LOAD, _CALL),
        _Step(_IF_AT_LEAST, _X32_CALLS, "refuse"),
        *(_Step(_IF_EQUAL, call, "refuse") for call in (_IO_URING_SETUP, *processor.keyring_calls)),
        _Step(_IF_EQUAL, processor.socket, "socket"),
        _Step(_IF_EQUAL, processor.socketpair, "socketpair", otherwise="allow"),
        "socket",
        _Step(_LOAD, _FIRST_ARGUMENT),
        _Step(_IF_EQUAL, _AF_INET, "allow"),
        _Step(_IF_EQUAL, _AF_INET6, "allow"),
        _Step(_IF_EQUAL, _AF_NETLINK, "allow", otherwise="refuse"),
        "socketpair",
        _Step(_LOAD, _SECOND_ARGUMENT),
        _Step(_AND, _SOCK_TYPE_MASK),
        _Step(_IF_EQUAL, _SOCK_STREAM, "allow"),
        _Step(_IF_EQUAL, _SOCK_SEQPACKET, "allow", otherwise="refuse"),
        "allow",
        _Step(_RETURN, _ALLOW),
        "refuse",
        _Step(_RETURN, _REFUSE),
    )


def _assemble(*lines: _Step | str) -> bytes:
    steps: list[_Step] = []
    places: dict[str, int] = {}
    for line in lines:
        if isinstance(line, str):
            places[line] = len(steps)
        else:
            steps.append(line)

    def jump(label: str, start: int) -> int:
        return places[label] - start - 1 if label else 0

    return b"".join(
        struct.pack("<HBBI", step.operation, jump(step.then, place), jump(step.otherwise, place), step.value)
        for place, step in enumerate(steps)
    )
