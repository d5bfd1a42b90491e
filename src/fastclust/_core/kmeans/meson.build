driver_sources += files('centres.c', 'lloyd.c', 'seeding.c', 'summary.c')
driver_sources += files('../hierarchy/kruskal.c')
kernel_sources += files('../kernels/assign.c', '../kernels/totals.c', '../kernels/trials.c')
