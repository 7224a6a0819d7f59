// SOLUTION to lab 110. To write it yourself first, run: ./lab start 110

// The kernel keeps only totals. Every figure that iostat prints is the difference of two readings,
// divided by the time between them or by another such difference.
#include "iostat.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

int disk_stat_parse(const char *text, struct disk_stat *stat)
{
    // Step 1: Read the decimal numbers, which have spaces before them, into stat->field. Stop at
    // the first thing that is not a digit or a space. Fields that an older kernel lacks are 0, and
    // those that a newer one adds are ignored. With fewer than eleven, return -EINVAL.
    *stat = (struct disk_stat){0};
    int count = 0;
    for (; count < STAT_FIELDS; count++) {
        text += strspn(text, " ");
        if (!isdigit((unsigned char)*text))
            break;
        char *end;
        stat->field[count] = strtoull(text, &end, 10);
        text = end;
    }
    return count > QUEUE_MS ? 0 : -EINVAL;
}

static bool is_milliseconds(int field)
{
    return field == READ_MS || field == WRITE_MS || field == BUSY_MS || field == QUEUE_MS ||
           field == DISCARD_MS || field == FLUSH_MS;
}

struct disk_stat disk_stat_since(struct disk_stat now, struct disk_stat earlier)
{
    // Step 2: Return by how much each total has grown. The kernel prints only the low 32 bits of
    // the fields for which is_milliseconds() is true, so they wrap around. IN_FLIGHT is no total:
    // keep its latest value.
    struct disk_stat change;
    for (int i = 0; i < STAT_FIELDS; i++) {
        uint64_t growth = now.field[i] - earlier.field[i];
        change.field[i] = is_milliseconds(i) ? (uint32_t)growth : growth;
    }
    change.field[IN_FLIGHT] = now.field[IN_FLIGHT];
    return change;
}

// `totals` points to a direction's four fields: requests, merges, sectors and milliseconds.
static struct direction_rates rates_of_direction(const uint64_t totals[4], double seconds)
{
    // Step 3: Work out the five figures. A sector is 512 bytes here, whatever the device's own
    // block size is.
    double requests = (double)totals[0], bytes = (double)totals[2] * 512;
    return (struct direction_rates){
        .requests = requests / seconds,
        .merges = (double)totals[1] / seconds,
        .bytes = bytes / seconds,
        .request_size = requests > 0 ? bytes / requests : 0,
        .await_ms = requests > 0 ? (double)totals[3] / requests : 0,
    };
}

struct disk_rates disk_rates_of(struct disk_stat change, double seconds)
{
    // Step 3: Use rates_of_direction() for reads and for writes. Divide QUEUE_MS and BUSY_MS by the
    // time that has passed. BUSY_MS moves in whole clock ticks, so keep `busy` from exceeding 1.
    double passed_ms = seconds * 1000, busy = (double)change.field[BUSY_MS] / passed_ms;
    return (struct disk_rates){
        .read = rates_of_direction(&change.field[READS], seconds),
        .write = rates_of_direction(&change.field[WRITES], seconds),
        .queue_length = (double)change.field[QUEUE_MS] / passed_ms, // this is Little's law
        .busy = busy < 1 ? busy : 1,
    };
}

int disk_stat_read(const char *path, struct disk_stat *counters)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return -errno;
    dev_t device = S_ISBLK(file.st_mode) ? file.st_rdev : file.st_dev;
    char text[1024];
    snprintf(text, sizeof text, "/sys/dev/block/%u:%u/stat", major(device), minor(device));
    FILE *stream = fopen(text, "re");
    if (!stream)
        return errno == ENOENT ? -ENODEV : -errno;
    bool has_line = fgets(text, sizeof text, stream) != NULL;
    fclose(stream);
    return has_line ? disk_stat_parse(text, counters) : -EIO;
}
