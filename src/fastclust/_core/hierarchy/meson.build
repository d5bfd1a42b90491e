driver_sources += files(
    'generic.c',
    'nn_chain.c',
    'plan.c',
    'replay.c',
)
kernel_sources += files(
    '../kernels/lance_williams.c',
)
subdir('matrix')
subdir('adjacency')
subdir('candidates')
subdir('centroids')
