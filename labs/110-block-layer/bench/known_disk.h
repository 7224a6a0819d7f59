// The guest's null_blk disk, as the file that a job runs on, and the settings that change how the
// kernel treats it. Nothing here works outside the guest.
//
// Functions that return an int give 0 or a negative errno, and put the cause in `reason`.
#pragma once

#include "storage/scratch.h"

// As the guest sets it up.
enum { KNOWN_LATENCY_MS = 5, KNOWN_DEPTH = 8, KNOWN_LARGEST_KIB = 64 };

// Fills the start of the disk with stamped blocks. scratch_close() ends it.
int known_disk_open(struct scratch *file, char reason[REASON_SIZE]);

// A field that is left zero asks for the guest's own setting.
struct queue_settings {
    const char *scheduler;
    unsigned requests;    // how many may wait in the scheduler
    unsigned largest_kib; // a larger request is split
    bool no_merges;
    unsigned dirty_limit_mib; // writeback starts at a quarter of it
};

int known_disk_set(struct queue_settings settings, char reason[REASON_SIZE]);
