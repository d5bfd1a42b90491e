driver_sources += files(
    'block.c',
    'metric.c',
    'moments.c',
    'pairwise.c',
    'scan.c',
    'square.c',
    'tile.c',
)
kernel_sources += files(
    '../kernels/distance.c',
    '../kernels/mirror.c',
)
