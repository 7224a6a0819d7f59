// The writer that power_cut.py runs in a guest.
#pragma once

// For `record linked|group FILE COUNT [DEVICE]`. It writes COUNT blocks of 4 KiB to the file, and
// prints how many the engine called durable. With the name of a dm-log-writes device, it marks
// each of those in that device's log. Returns an exit status.
int record_main(int argc, char **argv);
