driver_sources += files('../distance/sheet.c', 'ledger.c', 'pam.c', 'seating.c')
kernel_sources += files('../kernels/swaps.c')
