driver_sources += files(
    'cophenet.c',
    'diana.c',
    'inconsistency.c',
    'min_plus.c',
    'ordering.c',
    'path_costs.c',
    'splinter.c',
    'splinter_ties.c',
    'tree.c',
)
kernel_sources += files('../kernels/cophenet.c', '../kernels/min_plus.c')
