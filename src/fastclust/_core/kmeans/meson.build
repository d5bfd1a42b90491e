driver_sources += files('centres.c', 'lloyd.c', 'seeding.c', 'summary.c')
kernel_sources += files('../kernels/assign.c', '../kernels/totals.c', '../kernels/trials.c')
