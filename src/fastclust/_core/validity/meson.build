driver_sources += files('centroids.c', 'cluster_sums.c')
kernel_sources += files('../kernels/sums.c')
