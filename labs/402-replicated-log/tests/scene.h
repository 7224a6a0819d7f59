// For scenarios.cpp: a log that has one record, in a recent batch.
#pragma once

struct log *scene_open(void);
void scene_show_next_batch(struct log *log); // fills it, and calls show_batch()
int scene_read_first_record(struct log *log);
void scene_close(struct log *log);
