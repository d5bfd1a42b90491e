// A table small enough for the cache is a plain square matrix, whose rows serve as their own
// views. A row picks up its distances to younger unions when it is next asked for.
#include "hierarchy/table.h"

#include "distance/scan.h"

enum { LINE = 8, MIN_SQUEEZED = 48 };

static double *row_of(const fc_table *t, fc_index slot) { return t->square + slot * t->stride; }

static void copy_run(void *context, int worker, fc_index row, fc_range columns,
                     const double *values) {
    (void)worker;
    memcpy(row_of(context, row) + columns.begin, values,
           (size_t)fc_length(columns) * sizeof *values);
}

bool fc_square_init(fc_table *t) {
    const fc_index n = t->n, side = fc_round_up(n, LINE);
    t->stride = side | LINE; // an odd number of lines spreads a column over the cache's sets
    t->square = FC_NEW(t->job, double, side * t->stride);
    t->seen = FC_ZEROS(t->job, uint32_t, n);
    t->shares = FC_ZEROS(t->job, fc_share, 1);
    fc_listing *unions = FC_NEW(t->job, fc_listing, n / 2);
    uint32_t *columns = FC_NEW(t->job, uint32_t, n);
    if (fc_failed(t->job))
        return false;
    t->shares->unions = unions;
    t->columns[t->epoch = 0] = memcpy(columns, t->slots, (size_t)n * sizeof *columns);
    for (fc_index i = 0; i < side; i++)
        memset(row_of(t, i) + side - LINE, 0, LINE * sizeof(double));
    fc_scan(t->job, &t->source, fc_scan_workers(t->job, &t->source), copy_run, t);
    if (fc_failed(t->job))
        return false;
    fc_extent extent = fc_lance_williams()->mirror(t->square, side, t->stride);
    if (extent.finite && !(t->options.squared && extent.low < 0))
        return true;
    t->square = NULL, t->epoch = -1;
    return false;
}

double *fc_square_row(fc_table *t, fc_index slot) {
    double *row = row_of(t, slot);
    const fc_listing *first = t->shares->unions, *u = first + t->shares->n_unions;
    const uint32_t seen = t->seen[slot];
    for (const fc_index column = fc_column(t, slot); u > first && u[-1].born > seen; u--)
        row[u[-1].column] = u[-1].row[column];
    t->seen[slot] = (uint32_t)t->n_merges;
    return row;
}

static void delist(fc_table *t, fc_index slot) {
    fc_share *share = t->shares;
    if (t->clusters[slot].row) {
        fc_index after = fc_unions_until(share, t->clusters[slot].born);
        memmove(share->unions + after - 1, share->unions + after,
                (size_t)(share->n_unions-- - after) * sizeof(fc_listing));
    }
}

// All rows drop the dead columns together, so every epoch shares one numbering.
static void squeeze(fc_table *t) {
    uint8_t kept[FC_SMALL / 8 + 2] = {0};
    const fc_range before = {0, t->width};
    for (fc_index c = 0; c < t->width; c++)
        kept[c / 8] |= (uint8_t)((t->sizes[c] > 0) << c % 8);
    for (fc_index u = 0; u < t->shares->n_unions; u++)
        t->shares->unions[u].column = t->slots[t->shares->unions[u].column];
    fc_table_renumber(t, t->columns[0]);
    for (fc_index u = 0; u < t->shares->n_unions; u++)
        t->shares->unions[u].column = t->columns[0][t->shares->unions[u].column];
    for (fc_index c = 0; c < t->width; c++)
        fc_lance_williams()->squeeze(row_of(t, t->slots[c]), kept, before,
                                     row_of(t, t->slots[c]));
}

void fc_square_merge(fc_table *t, fc_index a, fc_index b, double height) {
    const fc_index x = fc_column(t, a), y = fc_column(t, b);
    double *row = fc_square_row(t, b);
    fc_union merge = {t->sizes[x], t->sizes[y], height, fc_square_row(t, a), row, t->sizes};
    fc_lance_williams()->unite(t->options.method, &merge, (fc_range){0, t->width}, row);
    row[y] = INFINITY;
    t->sizes[y] += t->sizes[x], t->sizes[x] = 0;

    delist(t, a), delist(t, b);
    t->merges[t->n_merges++] = (fc_edge){a, b, height};
    t->clusters[a].born = FC_NONE;
    t->clusters[b] = (fc_cluster){row, t->n_merges, 0, (uint32_t)b};
    t->seen[b] = (uint32_t)t->n_merges;
    t->shares->unions[t->shares->n_unions++] =
        (fc_listing){row, (uint32_t)t->n_merges, 0, (uint32_t)y};
    if (t->width >= MIN_SQUEEZED && 2 * (t->n - t->n_merges) <= t->width)
        squeeze(t);
}
