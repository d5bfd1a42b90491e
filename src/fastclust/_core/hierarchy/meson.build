driver_sources += files(
    'generic.c',
    'matrix.c',
    'nn_chain.c',
    'plan.c',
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
