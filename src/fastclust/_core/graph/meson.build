driver_sources += files(
    'boruvka.c',
    'dendrogram.c',
    'edge_filter.c',
    'kruskal.c',
    'prim.c',
    'prim_order.c',
    'spanning_forest.c',
)
