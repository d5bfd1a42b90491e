driver_sources += files(
    'back_end.c',
    'cached_rows.c',
    'compaction.c',
    'matrix.c',
    'reciprocal.c',
    'row_pool.c',
    'small.c',
)
