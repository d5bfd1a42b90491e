driver_sources += files(
    'block.c',
    'gather.c',
    'metric.c',
    'moments.c',
    'pairwise.c',
    'scan.c',
    'sparse.c',
    'square.c',
    'storage.c',
    'tile.c',
    'widening.c',
)
kernel_sources += files(
    '../kernels/distance.c',
    '../kernels/mirror.c',
    '../kernels/sparse.c',
    '../kernels/widen.c',
)
