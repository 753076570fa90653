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
_LOAD, _AND, _EQUAL, _AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_CALL, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EPERM
_INSTRUCTION: Final = struct.Struct("<HBBI")  # the operation, how many to skip if true and if false, and the value


def program(processor: Processor) -> bytes:
    allow, refuse = _do(_RETURN, _ALLOW), _do(_RETURN, _REFUSE)
    socket = [
        _do(_LOAD, _FIRST_ARGUMENT),
        *(_if(_EQUAL, family, allow) for family in (_AF_INET, _AF_INET6, _AF_NETLINK)),
        refuse,
    ]
    socketpair = [
        _do(_LOAD, _SECOND_ARGUMENT),
        _do(_AND, _SOCK_TYPE_MASK),
        *(_if(_EQUAL, kind, allow) for kind in (_SOCK_STREAM, _SOCK_SEQPACKET)),
        refuse,
    ]
    calls = [
        _do(_LOAD, _CALL),
        _if(_AT_LEAST, _X32_CALLS, refuse),
        *(_if(_EQUAL, call, refuse) for call in (_IO_URING_SETUP, *processor.keyring_calls)),
        _if(_EQUAL, processor.socket, *socket),
        _if(_EQUAL, processor.socketpair, *socketpair),
        allow,
    ]
    return _do(_LOAD, _ARCH) + _if(_EQUAL, processor.audit_arch, *calls) + refuse


def _do(operation: int, value: int) -> bytes:
    return _INSTRUCTION.pack(operation, 0, 0, value)


def _if(test: int, value: int, *then: bytes) -> bytes:
    """Skips `then` unless what was last loaded passes the test."""
    block = b"".join(then)
    return _INSTRUCTION.pack(test, 0, len(block) // _INSTRUCTION.size, value) + block
