driver_sources += files('census.c', 'spread.c')
kernel_sources += files('../kernels/sums.c')
