driver_sources += files(
    'band.c',
    'boruvka.c',
    'clusters.c',
    'columns.c',
    'distinct.c',
    'farthest.c',
    'frames.c',
    'greedy.c',
    'kdorder.c',
    'kdtree.c',
    'members.c',
    'reciprocal.c',
    'sieve.c',
    'sweep.c',
    'vector.c',
)

kernel_sources += files('../kernels/boxes.c', '../kernels/screen.c')
