driver_sources += files(
    'cpu.c',
    'gather.c',
    'heap.c',
    'job.c',
    'sort.c',
    'threads.c',
)
kernel_sources += files(
    '../kernels/reductions.c',
)
