driver_sources += files(
    'dendrogram.c',
    'edge_filter.c',
    'kruskal.c',
    'prim.c',
    'prim_order.c',
)
