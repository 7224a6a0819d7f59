"""python3 -m guest: how Meson and the course tool run a command where its devices are."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from guest import GuestError, NoGuestError
from guest.launch import run_alone, run_as_pair, wants_guest
from guest.nvme import in_folder_on_drive
from guest.qemu import find_program

_SKIPPED = 77


def main() -> int:
    parser = argparse.ArgumentParser(prog="guest")
    parser.add_argument("--unless", type=Path, metavar="PROBE", help="run here if this succeeds")
    parser.add_argument("--pair", action="store_true")
    parser.add_argument("--disk", type=Path, metavar="FOLDER", help="where the disks are made")
    parser.add_argument("--nvme", action="store_true")
    parser.add_argument(
        "--else-on-nvme", action="store_true", help="run here, and after a skip on that drive"
    )
    parser.add_argument("command", nargs="+")
    given = parser.parse_args()
    try:
        if given.unless and not wants_guest(given.unless):
            os.execvp(given.command[0], given.command)
        if given.else_on_nvme:
            if (status := subprocess.call(given.command)) != _SKIPPED:
                return status
            find_program("mkfs.ext4", "e2fsprogs")
            program, *arguments = given.command
            command = in_folder_on_drive([str(Path(program).absolute()), *arguments])
            return run_alone(command, drives=True)
        return (
            run_as_pair(given.command, disks_in=given.disk)
            if given.pair
            else run_alone(given.command, disks_in=given.disk, drives=given.nvme)
        )
    except NoGuestError as error:
        print(f"skipped: {error}", file=sys.stderr)
        return _SKIPPED
    except GuestError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
