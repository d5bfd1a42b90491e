driver_sources += files(
    'brute_force.c',
    'duplicates.c',
    'filter/band.c',
    'filter/copies.c',
    'filter/inboxes.c',
    'filter/inheritance.c',
    'filter/origins.c',
    'filter/reach.c',
    'filter/search.c',
    'filter/sweep.c',
    'index.c',
    'inverted.c',
    'kd_order.c',
    'kd_tree.c',
    'nearest.c',
    'space.c',
    'within.c',
)

kernel_sources += files('../kernels/filter.c', '../kernels/kd_walk.c')
