// Changing a table: merges and epochs. view.c reads it.
#include "hierarchy/table.h"

#include "base/threads.h"
#include "distance/scan.h"

// An epoch ends when this many columns have died.
static fc_index epoch_length(fc_index width) { return fc_max(width / 16, 24); }

static fc_share *share_of(fc_table *t, fc_index slot) {
    return &t->shares[t->n_shares > 1 ? fc_column(t, slot) / FC_STRIPE % t->n_shares : 0];
}

// Enough also for when the table has narrowed and fewer shares are left.
static fc_index share_capacity(const fc_table *t) {
    fc_index stripes = fc_chunks(fc_chunks(t->width, FC_STRIPE), t->n_shares);
    return fc_min(t->width, fc_max(stripes, 4) * FC_STRIPE);
}

static void collect_leaves(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_table *t = context;
    fc_share *share = &t->shares[task];
    fc_index count = 0;
    for (fc_index first = task * FC_STRIPE; first < t->width; first += t->n_shares * FC_STRIPE)
        for (fc_index c = first; c < fc_min(first + FC_STRIPE, t->width); c++) {
            share->leaves.ids[count] = t->points[t->slots[c]];
            share->leaf_columns[count] = (uint32_t)c;
            count += t->clusters[t->slots[c]].born == 0;
        }
    fc_block_pack(&share->leaves, count);
}

static void enlist(fc_table *t, fc_index slot) {
    fc_share *share = share_of(t, slot);
    fc_cluster cluster = t->clusters[slot];
    share->unions[share->n_unions++] = (fc_listing){
        cluster.row, (uint32_t)cluster.born, cluster.epoch, (uint32_t)fc_column(t, slot)};
}

// What the stand-in yields is overwritten by a younger listing, or lands in a dead column.
static void delist(fc_table *t, fc_index slot) {
    fc_share *share = share_of(t, slot);
    share->unions[fc_unions_until(share, t->clusters[slot].born) - 1].row = t->sizes;
}

void fc_table_renumber(fc_table *t, uint32_t *columns) {
    const fc_index before = t->width;
    t->columns[++t->epoch] = columns;
    t->width = 0;
    for (fc_index c = 0; c < before; c++) {
        columns[t->slots[c]] = (uint32_t)t->width;
        t->slots[t->width] = t->slots[c], t->sizes[t->width] = t->sizes[c];
        t->width += t->sizes[c] > 0;
    }
}

static bool begin_epoch(fc_table *t) {
    uint32_t *columns = FC_NEW(t->job, uint32_t, t->n);
    if (!columns)
        return false;
    fc_table_renumber(t, columns);
    fc_repack_unions(t, epoch_length(t->width));

    t->n_shares = (int)fc_clamp(t->width / (2 * FC_STRIPE), 1, t->n_shares);
    for (int s = 0; s < t->n_shares; s++)
        t->shares[s].n_unions = 0;
    for (fc_index k = 0; k < t->n_merges; k++)
        if (t->clusters[t->merges[k].b].born == k + 1)
            enlist(t, t->merges[k].b);
    for (int v = 0; v < FC_VIEWS; v++)
        t->views[v].slot = FC_NONE, t->views[v].used = 0;
    return fc_parallel(t->job, t->n_shares, t->n_shares, collect_leaves, t);
}

bool fc_table_init(fc_table *t, fc_job *job, const fc_source *source,
                   fc_linkage_options options, fc_edge *merges) {
    const fc_index n = source->n;
    *t = (fc_table){job, *source, options, .n = n, .merges = merges, .epoch = -1, .width = n};
    fc_index epochs = 1;
    for (fc_index width = n; width > 0; width -= epoch_length(width))
        epochs++;
    t->columns = FC_NEW(job, uint32_t *, epochs);
    t->clusters = FC_NEW(job, fc_cluster, n);
    t->slots = FC_NEW(job, uint32_t, n);
    t->sizes = FC_NEW(job, double, n);
    if (fc_failed(job))
        return false;
    for (fc_index i = 0; i < n; i++) {
        t->clusters[i] = (fc_cluster){.slot = (uint32_t)i};
        t->slots[i] = (uint32_t)i;
        t->sizes[i] = options.weights ? options.weights[i] : 1;
    }
    // Whoever lends a workspace wants memory spared.
    if (n <= (options.workspace ? FC_SMALL / 3 : FC_SMALL) && !options.rule &&
        !options.ward_start && fc_square_init(t))
        return true;

    // Ordinary data needs rows worth a fifth of the triangle or more, so give up early on less.
    if (!options.workspace)
        fc_require(job, 0.05 * 8 * (double)fc_pairs(n));
    t->n_shares = (int)fc_clamp(n / (2 * FC_STRIPE), 1, fc_row_workers(job, source));
    t->pool = fc_pool_new(job, n);
    if ((t->points = FC_NEW(job, uint32_t, n)))
        memcpy(t->points, t->slots, (size_t)n * sizeof *t->points);
    t->shares = FC_ZEROS(job, fc_share, t->n_shares);
    t->rule_scratch = options.rule ? FC_NEW(job, double, 4 * n) : NULL;
    fc_index capacity = share_capacity(t);
    for (int s = 0; s < t->n_shares && !fc_failed(job); s++)
        t->shares[s] = (fc_share){
            .leaves = fc_block_new(job, &t->source, capacity),
            .leaf_columns = FC_NEW(job, uint32_t, capacity),
            .values = FC_NEW(job, double, capacity),
            .places = FC_NEW(job, const double *, capacity + epoch_length(n)),
            .targets = FC_NEW(job, uint32_t, capacity + epoch_length(n)),
            .unions = FC_NEW(job, fc_listing, capacity + epoch_length(n)),
        };
    fc_expect(job, fc_pairs(n));
    return !fc_failed(job) && begin_epoch(t);
}

void fc_table_survey(fc_table *t, fc_best *nearest) {
    t->has_negatives = fc_validate(t->job, &t->source, t->options.squared, nearest);
    t->surveyed = true;
}

typedef struct {
    const fc_table *table;
    fc_union merge;
    double *out;
} uniting;

static void unite_share(void *context, fc_index task, int worker) {
    (void)worker;
    const uniting *u = context;
    const fc_table *t = u->table;
    for (fc_index s = task; s * FC_STRIPE < t->width; s += t->n_shares)
        fc_lance_williams()->unite(t->options.method, &u->merge,
                                   fc_chunk(s, FC_STRIPE, t->width), u->out);
}

// The user's rule sees the other live clusters only.
static void unite_by_rule(const uniting *u) {
    const fc_table *t = u->table;
    double *to_x = t->rule_scratch, *to_y = to_x + t->n, *sizes = to_y + t->n,
           *out = sizes + t->n;
    fc_index count = 0;
    for (fc_index c = 0; c < t->width; c++) {
        to_x[count] = u->merge.to_x[c], to_y[count] = u->merge.to_y[c],
        sizes[count] = t->sizes[c];
        count += t->sizes[c] > 0;
    }
    fc_union live = {u->merge.size_x, u->merge.size_y, u->merge.distance, to_x, to_y, sizes};
    if (count > 0 && !t->options.rule(t->options.rule_context, &live, count, out))
        fc_fail(t->job, FC_STOPPED);
    for (fc_index c = 0; c < t->width && !fc_failed(t->job); c++)
        u->out[c] = t->sizes[c] > 0 ? *out++ : INFINITY;
}

static void retire(fc_table *t, fc_index slot) {
    if (t->clusters[slot].row) {
        delist(t, slot);
        fc_pool_return(&t->pool, t->clusters[slot].row);
    }
    t->clusters[slot].born = FC_NONE;
    t->sizes[fc_column(t, slot)] = 0;
    for (int v = 0; v < FC_VIEWS; v++)
        if (t->views[v].slot == slot)
            t->views[v].slot = FC_NONE, t->views[v].used = 0;
}

bool fc_table_merge(fc_table *t, fc_index a, fc_index b, double height) {
    if (t->square) {
        fc_square_merge(t, a, b, height);
        return true;
    }
    if (t->options.workspace && !t->surveyed) // find faults before anything is overwritten
        fc_table_survey(t, NULL);
    const fc_view *x = fc_table_view(t, a, 0), *y = fc_table_view(t, b, 0);
    if (fc_failed(t->job))
        return false;
    uniting u = {t,
                 {t->sizes[fc_column(t, a)], t->sizes[fc_column(t, b)], height, x->values,
                  y->values, t->sizes},
                 NULL};
    retire(t, a), retire(t, b);
    if (fc_repack_leaves(t))
        fc_parallel(t->job, t->n_shares, t->n_shares, collect_leaves, t);
    if (!(u.out = fc_pool_take(t->job, &t->pool, t->width)))
        return false;
    if (t->options.rule)
        unite_by_rule(&u);
    else
        fc_parallel(t->job, t->n_shares, t->n_shares, unite_share, &u);

    t->merges[t->n_merges++] = (fc_edge){a, b, height};
    t->clusters[b] = (fc_cluster){u.out, t->n_merges, (uint32_t)t->epoch, (uint32_t)b};
    t->sizes[fc_column(t, b)] = u.merge.size_x + u.merge.size_y;
    enlist(t, b);
    fc_index live = t->n - t->n_merges;
    if (t->width - live >= epoch_length(t->width) && !begin_epoch(t))
        return false;
    return fc_count_row(t->job, t->n, live);
}
