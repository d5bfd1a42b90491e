driver_sources += files(
    'condensed_tree.c',
    'dbscan.c',
    'edge_lists.c',
    'reachability.c',
    'selection.c',
)
