driver_sources += files('clustering.c', 'nearest.c', 'pam.c', 'shuffle.c', 'swap_costs.c')
kernel_sources += files('../kernels/swaps.c')
