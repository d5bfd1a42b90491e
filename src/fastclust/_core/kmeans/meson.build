driver_sources += files(
    'assignment.c',
    'centres.c',
    'dataset.c',
    'few_rows.c',
    'labels.c',
    'lloyd.c',
    'optimal.c',
    'seeding.c',
    'sparse.c',
    'summary.c',
)
kernel_sources += files(
    '../kernels/assign.c',
    '../kernels/exhaustive.c',
    '../kernels/intervals.c',
    '../kernels/rounding.c',
    '../kernels/sparse_centres.c',
    '../kernels/totals.c',
    '../kernels/trials.c',
)
