// The long write that fills the scratch file, recorded over time. It comes before everything else,
// because any earlier write would use up the cache whose end it is to show.
#pragma once

#include "measure/options.h"
#include "measure/units.h"
#include "storage/job_run.h"

#define LARGE_BLOCKS .block_size = MIB, .depth = 8, .cache = CACHE_BYPASSED

// Writes until the file is full or the time is up, cuts the file to what was written, and reads
// that back.
void timeline_record(struct scratch *file, io_engine *engine, double seconds, bool show_progress,
                     struct job_result *result);

void timeline_report(const struct options *options);
