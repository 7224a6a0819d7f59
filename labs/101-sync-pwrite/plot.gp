# gnuplot -c labs/101-sync-pwrite/plot.gp DATA_FOLDER PLOT_FOLDER [CAPTION]
lab = "101-sync-pwrite"; data_folder = ARG1; plot_folder = ARG2; caption = ARG3
common = ARG0[1:strlen(ARG0) - strlen("plot.gp")] . "../../common/plot"
load common . "/style.gp"

experiment = "block-size"
heading = "Sequential I/O by block size"
series = "cached-read cached-write synced-write"
panels = "iops:log bandwidth:log"
x_label = "Block size"
load lines

experiment = "sync-cost"
heading = "What a sync after each 4 KiB write costs"
series = "no-sync fdatasync fsync"
panels = "iops p50 p99"
load bars

experiment = "patterns"
heading = "4 KiB operations on a file that starts outside the page cache"
series = "sequential-read random-read mixed-70-30"
panels = "iops p50 p99.9"
load bars

experiment = "cached-read"
heading = "Random 4 KiB reads from the page cache"
series = "pread fio"
panels = "iops cpu_per_op"
load bars

experiment = "mine"
heading = "Your code and the reference: sequential cached reads"
series = "mine reference"
panels = "bandwidth p50:log"
x_label = "Block size"
load lines
