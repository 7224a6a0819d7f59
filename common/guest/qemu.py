"""The QEMU command for a guest."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from guest import NoGuestError
from guest.image import Image

MEMORY_MIB = 1024


@dataclass(frozen=True)
class Platform:
    package: str
    machine: str
    console: str
    emulated_cpu: str


_PLATFORMS = {
    # With ERMS the kernel would copy by an instruction that is emulated a byte at a time.
    "x86_64": Platform("qemu-system-x86", "q35", "ttyS0", "max,erms=off"),
    "aarch64": Platform("qemu-system-arm", "virt,gic-version=max", "ttyAMA0", "cortex-a72"),
}


@dataclass(frozen=True)
class Wire:
    """One guest's end of an Ethernet cable to another."""

    fd: int
    end: int  # 1 or 2: the last number of its addresses
    capture: Path | None = None


def find_program(name: str, package: str) -> str:
    # An ordinary user's PATH may lack the administrator's folders.
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if not found:
        raise NoGuestError(f"{name} is not installed (the package is {package})")
    return found


def emulator() -> tuple[str, Platform]:
    machine = os.uname().machine
    if machine not in _PLATFORMS:
        raise NoGuestError(f"it exists for x86-64 and arm64, and this is {machine}")
    return find_program(f"qemu-system-{machine}", _PLATFORMS[machine].package), _PLATFORMS[machine]


def kvm_should_work() -> bool:
    """Some virtual machines have a /dev/kvm that opens, and on which every guest hangs."""
    cpu = Path("/proc/cpuinfo").read_text(errors="replace")
    capable = os.uname().machine != "x86_64" or bool(re.search(r"\b(vmx|svm)\b", cpu))
    return capable and os.access("/dev/kvm", os.R_OK | os.W_OK)


def _value(path: Path) -> str:
    return str(path).replace(",", ",,")


def _folder(tag: str, path: Path, mode: str) -> list[str]:
    source = f"local,id={tag},security_model=none,multidevs=remap,{mode},path={_value(path)}"
    return ["-fsdev", source, "-device", f"virtio-9p-pci,fsdev={tag},mount_tag={tag}"]


def command(
    image: Image,
    ports: list[int],
    share: Path | None,
    wire: Wire | None,
    disk: int | None,
    *,
    kvm: bool,
) -> list[str]:
    """`ports` are sockets, which become serial ports. The console is standard output."""
    program, platform = emulator()
    # Two guests on a wire get a core each.
    cores = 1 if wire else min(2, len(os.sched_getaffinity(0)))
    # A panic ends QEMU, and init.sh says why it boots on one core. The rest saves time, or keeps
    # the clock cheap to read.
    kernel_options = (
        f"console={platform.console} quiet panic=-1 oops=panic maxcpus=1 mitigations=off "
        "no_timer_check cryptomgr.notests tsc=reliable ipv6.disable_ipv6=1 net.ifnames=0"
    )
    words = [program, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]
    words += ["-machine", platform.machine, "-accel", "kvm" if kvm else "tcg"]
    words += ["-cpu", "host" if kvm else platform.emulated_cpu]
    words += ["-smp", str(cores), "-m", str(MEMORY_MIB), "-serial", "stdio"]
    words += ["-kernel", str(image.kernel), "-initrd", str(image.initramfs)]
    words += ["-append", kernel_options, "-device", "virtio-serial-pci"]
    for number, fd in enumerate(ports, 1):
        words += ["-chardev", f"socket,id=port{number},fd={fd}"]
        words += ["-device", f"virtserialport,chardev=port{number},nr={number}"]
    words += _folder("host", Path("/"), "readonly=on")
    if share:
        words += _folder("share", share, "readonly=off")
    if disk is not None:
        words += [
            "-drive",
            f"file=/proc/self/fd/{disk},format=raw,if=none,id=disk,file.locking=off",
        ]
        words += ["-device", "virtio-blk-pci,drive=disk"]
    if wire:
        words += ["-netdev", f"socket,id=wire,fd={wire.fd}"]
        words += ["-device", f"virtio-net-pci,netdev=wire,romfile=,mac=52:54:00:00:00:0{wire.end}"]
    if wire and wire.capture:
        words += ["-object", f"filter-dump,id=dump,netdev=wire,file={_value(wire.capture)}"]
    return words
