driver_sources += files(
    'chain.c',
    'closest_pairs.c',
    'linkage.c',
    'pool.c',
    'repack.c',
    'rounds.c',
    'small_table.c',
    'table.c',
    'view.c',
)
kernel_sources += files(
    '../kernels/lance_williams.c',
)
