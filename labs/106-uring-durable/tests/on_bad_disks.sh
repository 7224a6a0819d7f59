#!/bin/sh
# The part of power_cut.py that runs in the guest.
#   on_bad_disks.sh logged PROGRAM ENGINE COUNT LOG   writes to ext4, and keeps the disk's log
#   on_bad_disks.sh failing PROGRAM ENGINE COUNT      writes to ext4 on a disk that fails writes
set -eu
: "${FASTPATH_GUEST:?this overwrites a drive, so it runs only in the guest}"
export PATH="$PATH:/usr/sbin:/sbin" DM_DISABLE_UDEV=1
drive=/dev/nvme0n1 sectors=32768 folder=$TMPDIR/ext4

# make_filesystem TABLE: a device named "bad", with ext4 and an empty file that is on the disk.
make_filesystem() {
    dmsetup create bad --table "0 $sectors $1"
    dmsetup mknodes
    mkfs.ext4 -qF -b 4096 -N 16 -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 /dev/mapper/bad >/dev/null
    mkdir -p "$folder"
    mount /dev/mapper/bad "$folder"
    touch "$folder/records"
    sync -f "$folder"
}

case $1 in
logged)
    truncate -s 128M "$TMPDIR/log"
    log=$(losetup --find --show "$TMPDIR/log")
    make_filesystem "log-writes $drive $log"
    dmsetup message bad 0 mark start
    "$2" record "$3" "$folder/records" "$4" bad
    dmsetup message bad 0 mark end
    umount "$folder"
    dmsetup remove bad # which waits until the log is written
    losetup --detach "$log"
    cp --sparse=auto "$TMPDIR/log" "$5"
    rm "$TMPDIR/log"
    ;;
failing)
    make_filesystem "linear $drive 0"
    # The blocks exist already, so each write succeeds in the page cache, and it is the sync that fails.
    dd if=/dev/zero of="$folder/records" bs=4096 count="$4" conv=fsync status=none
    dmsetup suspend --nolockfs bad
    dmsetup load bad --table "0 $sectors flakey $drive 0 0 3600 1 error_writes"
    dmsetup resume bad
    "$2" record "$3" "$folder/records" "$4" || true
    umount "$folder"
    dmsetup remove bad
    ;;
esac
