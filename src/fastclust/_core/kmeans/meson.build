driver_sources += files('centres.c', 'finder.c', 'labels.c', 'lloyd.c', 'seeding.c', 'summary.c')
kernel_sources += files(
  '../kernels/assign.c',
  '../kernels/exhaustive.c',
  '../kernels/rounding.c',
  '../kernels/totals.c',
  '../kernels/trials.c',
)
