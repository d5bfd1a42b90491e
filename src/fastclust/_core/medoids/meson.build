driver_sources += files('ledger.c', 'pam.c', 'seating.c')
kernel_sources += files('../kernels/swaps.c')
