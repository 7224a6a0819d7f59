// The short measurements, on the file that the long write has left, and what they may write.
#pragma once

#include "engine.h"
#include "storage/storage_lab.h"

// The engine for a series that names none.
void trials_use(const struct queueing_engine *engine);

// The most that the trials which these options select will write.
int64_t trials_most_written(const struct lab *lab, const struct options *options, off_t file_size);

enum verdict measure_drive(struct trial *trial);
