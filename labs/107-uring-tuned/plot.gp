# gnuplot -c labs/107-uring-tuned/plot.gp DATA_FOLDER PLOT_FOLDER [CAPTION]
lab = "107-uring-tuned"; data_folder = ARG1; plot_folder = ARG2; caption = ARG3
common = ARG0[1:strlen(ARG0) - strlen("plot.gp")] . "../../common/plot"
load common . "/style.gp"

experiment = "features"
heading = "Direct random 4 KiB reads at depth 32, by feature"
series = "plain fixed-buffers fixed-file ring-fd coop-taskrun single-issuer " . \
    "defer-taskrun submit-all rounds-of-2 together fio fio-rounds-of-2 fio-unbatched " . \
    "sqpoll sqpoll-pinned sqpoll-shared together-sqpoll iopoll async async-2-workers"
panels = "iops cpu_per_op"
load bars

experiment = "rounds"
heading = "Direct random 4 KiB reads at depth 32, by the size of a round"
series = "together fio"
panels = "iops cpu_per_op"
x_label = "Most completions in a round"
load lines

experiment = "cached-reads"
heading = "Random 4 KiB reads from the page cache (depth 32 unless named)"
series = "pread plain-depth-1 plain together together-sqpoll async"
panels = "iops cpu_per_op"
load bars

experiment = "buffered-writes"
heading = "Sequential 4 KiB writes to the page cache (depth 32 unless named)"
series = "pwrite plain-depth-1 plain together"
panels = "iops cpu_per_op switches_per_op"
load bars

experiment = "mine"
heading = "Your code and the reference: features together, direct random 4 KiB reads"
series = "mine reference"
panels = "iops cpu_per_op"
load bars
