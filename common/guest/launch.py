"""Runs one command in fresh guests, with this process's folder, environment and outputs."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from guest import GuestError
from guest.disk import MOUNT_POINT, scratch_disk
from guest.machine import NETWORK, Guest
from guest.qemu import Wire

# How long the server may go on after the client has ended.
_SERVER_GRACE_SECONDS = 30


def why_no_device(probe: Path) -> str | None:
    """`probe` is the program that fails, and says why, if this machine has no device to use."""
    done = subprocess.run([probe], capture_output=True, text=True, check=False)
    return done.stdout.strip() or f"{probe.name} failed" if done.returncode else None


def wants_guest(probe: Path) -> bool:
    """The probe for RDMA is in a folder of that name, and the user may overrule it."""
    choice = os.environ.get("FASTPATH_RDMA", "") if probe.parent.name == "rdma" else ""
    if choice not in ("", "guest", "host"):
        raise GuestError(f"FASTPATH_RDMA is {choice!r}, and should be guest, host or empty")
    if choice:
        return choice == "guest"
    if os.environ.get("FASTPATH_KERNEL") and not os.environ.get("FASTPATH_GUEST"):
        return True
    return why_no_device(probe) is not None


def _boot(
    stack: ExitStack,
    share: Path | None,
    wire: Wire | None,
    disks_in: Path | None,
    *,
    drives: bool = False,
    large: bool = False,
) -> Guest:
    disk = stack.enter_context(scratch_disk(disks_in)) if disks_in else None
    return stack.enter_context(closing(Guest(share, wire, disk, drives=drives, large=large)))


def run_alone(
    command: list[str],
    share: Path | None = None,
    stdin: int | None = None,
    disks_in: Path | None = None,
    *,
    drives: bool = False,
    large: bool = False,
) -> int:
    """With `disks_in`, the guest has a disk that is made in that folder, and loop devices."""
    with ExitStack() as stack:
        guest = _boot(stack, share, None, disks_in, drives=drives, large=large)
        return guest.run_attached(command, os.environ, stdin)


def run_as_pair(
    command: list[str],
    share: Path | None = None,
    capture: Path | None = None,
    disks_in: Path | None = None,
) -> int:
    """One guest runs it with --listen, the other with --connect. Both must succeed.

    With `disks_in`, each gets a disk that is made in that folder, and a --dir that names it.
    """
    command = command + [f"--dir={MOUNT_POINT}"] * bool(disks_in)
    with ExitStack() as stack:
        # The threads end when their guests have, so the pool is the last to go.
        pool = stack.enter_context(ThreadPoolExecutor(1))
        client_end, server_end = map(stack.enter_context, socket.socketpair())
        client, server = (
            _boot(stack, share, wire, disks_in)
            for wire in (Wire(client_end.fileno(), 1, capture), Wire(server_end.fileno(), 2))
        )
        client.wait_until_ready()
        server.wait_until_ready()
        serving = pool.submit(server.run_attached, [*command, "--listen"], os.environ)
        status = client.run_attached([*command, "--connect", f"{NETWORK}.2"], os.environ)
        try:
            server_status = serving.result(2 if status else _SERVER_GRACE_SECONDS)
        except TimeoutError:
            if not status:
                raise GuestError("the server did not end when the client had") from None
            return status
        return status or server_status
