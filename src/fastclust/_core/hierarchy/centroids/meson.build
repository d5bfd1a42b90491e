driver_sources += files(
    'centroids.c',
    'chain_back_end.c',
    'closest_pair.c',
    'farthest.c',
    'generic_back_end.c',
    'reciprocal.c',
)
