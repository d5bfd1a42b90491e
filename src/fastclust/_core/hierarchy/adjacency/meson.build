driver_sources += files(
    'adjacency.c',
    'edges.c',
    'pendants.c',
    'ward.c',
)
