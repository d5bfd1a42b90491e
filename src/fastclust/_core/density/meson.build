driver_sources += files('condensed_tree.c', 'dbscan.c', 'reachability.c', 'selection.c')
