#!/bin/sh
# failing_disk.sh PROGRAM: is a sync that fails an error, and does recovery then trust only the disk?
#
# For a guest, since it mounts things. The disk is a sparse image in a tmpfs that fills up. So
# writes succeed, in the page cache, and fail when a sync hands them to the device.
set -eu
program=$1
PATH=$PATH:/usr/sbin:/sbin

fail() {
    echo "FAILED: $1" >&2
    exit 1
}
leave_room_for_kib() { mount -o "remount,size=$(($(du -k store/image | cut -f1) + $1))k" store; }
copy_pages() { dd if=copy of=disk/large bs=4k skip="$1" seek="$1" count="$2" conv=fsync status=none; }

[ -n "${FASTPATH_GUEST:-}" ] || fail "this runs only in a guest; use ./lab test 402"
cd "$TMPDIR"
mkdir store disk
mount -t tmpfs store store
# The journal and the tables are written out now, so that only the logs' own blocks will fail.
# Each log fits in one cluster. A scattered one needs a further block to list its extents, which
# writeback stores at a moment of its own choosing, in room that is meant for data.
UNIX_IO_NOZEROOUT=1 mkfs.ext4 -q -b 4096 -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 \
    -O bigalloc -C 128k store/image 16M >/dev/null
mount -o loop store/image disk
# The loop device of Linux 6.12 reports success for a write of which only a part found room. A
# request of one page finds room or does not.
echo 4 >"/sys/dev/block/$(mountpoint -d disk)/queue/max_sectors_kb"

leave_room_for_kib 64
"$program" backup copy 192.0.2.1 2>/dev/null &
"$program" primary disk/log 192.0.2.1 >acknowledged 2>said || true
grep 'cannot write the log' said || fail "the failed sync was no error: $(cat said)"
[ -s acknowledged ] || fail "the disk failed before the first append"

# The primary's batches are smaller than a page. This is what the failure of a large one leaves.
leave_room_for_kib 4
sync # writeback at the worst moment
copy_pages 0 1 || fail "something other than the logs has taken the room on the disk"
! copy_pages 1 8 2>/dev/null || fail "the disk has not failed"

# The disk is mended, and the program starts again on a machine that has kept its page cache.
leave_room_for_kib 16384
for log in log large; do "$program" list disk/$log >$log.recovered; done
umount disk
mount -o loop store/image disk
for log in log large; do
    "$program" list disk/$log >$log.stored || fail "recovery has passed a log that has a hole"
    echo "$log: $(wc -l <$log.recovered) records recovered, and $(wc -l <$log.stored) on the disk"
    cmp -s $log.recovered $log.stored || fail "recovery has trusted the page cache"
done
! grep -vxFf log.stored acknowledged || fail "those acknowledged records are missing"
