programs += executable('drive', 'main.c', 'cpu_share.c', 'engine.c', 'timeline.c', 'trials.c',
  dependencies: [harness, uring_io, aio_io], kwargs: as_program)
