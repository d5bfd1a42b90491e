driver_sources += files('inconsistency.c', 'tree.c')
