# gnuplot -c labs/106-uring-durable/plot.gp DATA_FOLDER PLOT_FOLDER [CAPTION]
lab = "106-uring-durable"; data_folder = ARG1; plot_folder = ARG2; caption = ARG3
common = ARG0[1:strlen(ARG0) - strlen("plot.gp")] . "../../common/plot"
load common . "/style.gp"

experiment = "depth"
heading = "Durable 4 KiB writes by depth"
series = "linked group-commit pool"
panels = "iops p50:log cpu_per_op:log flushes_per_op:log"
x_label = "Writes in flight"
load lines

experiment = "write-then-read"
heading = "Linked 4 KiB writes and syncs, then as many cached reads"
series = "linked"
panels = "write_iops+read_iops+iops:log"
x_label = "Operations in flight"
load lines

experiment = "mine"
heading = "Your group commit and the reference"
series = "mine reference"
panels = "iops p50:log"
x_label = "Writes in flight"
load lines
