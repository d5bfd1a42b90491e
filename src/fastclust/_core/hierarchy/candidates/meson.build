driver_sources += files(
    'dense_rows.c',
    'engine.c',
    'first_lists.c',
    'forest.c',
    'list.c',
    'measure.c',
    'merge.c',
    'passes.c',
)
