driver_sources += files(
    'chain_back_end.c',
    'dense_rows.c',
    'engine.c',
    'first_lists.c',
    'forest.c',
    'list.c',
    'measure.c',
    'merge.c',
    'passes.c',
    'refill.c',
)
