// Merging every pair of reciprocal nearest neighbours at once (de Rham 1980), for the chain's
// methods on a stored triangle. A round is one streaming pass that updates, compacts and finds
// the next neighbours, so it is bound by bandwidth where the chain is bound by latency.
//
// The order of merges is not SciPy's, so this gives up at any near-tie. It also gives up on
// data that merges too slowly, and on any distance that is negative or not finite.
#include "base/threads.h"
#include "hierarchy/matrix.h"

enum { BAND = 64 };

static const double MAX_PASSES = 10; // over the whole triangle; the chain costs about as much

typedef struct {
    fc_watch columns;
    double *x, *y, *partner; // scratch rows
} workspace;

// The clusters of one round. rows[i][j] is the distance between i and j > i.
typedef struct {
    fc_index count;
    const double **rows;
    double *sizes;
    fc_index *names; // a row of each
} level;

typedef struct {
    fc_job *job;
    fc_method method;
    level old, new;
    fc_index *from, *partner; // by new cluster: its higher part, and its lower or FC_NONE
    fc_index *first_pair;     // by new cluster: the first pair in a later column
    uint8_t *kept;            // a bit for each old cluster that is not a lower part

    // The merging pairs, in column order.
    fc_index n_pairs, *lower, *higher, *column;
    const double **lower_rows;
    double *lower_sizes, *higher_sizes, *heights;

    fc_nearest_two *later; // each new cluster's nearest among the later ones
    int workers;
    workspace *spaces;
} round_state;

// Old cluster i's distances to the new clusters after `index`. Only the rows of lower parts are
// read across, and nobody writes those, so a row can be rewritten where it lies.
static void merge_columns(const round_state *r, workspace *space, fc_index i, fc_index index,
                          double *out) {
    const double *row = r->old.rows[i], *const *lower_rows = r->lower_rows;
    const fc_index first = r->first_pair[index], end = r->n_pairs;
    const fc_index *lower = r->lower, *higher = r->higher, *column = r->column;
    double *x = space->x, *y = space->y;
    for (fc_index p = first + ((index - first) & 7); i == r->from[index] && p < end; p += 8)
        __builtin_prefetch(lower[p] < i ? lower_rows[p] + i + 16 : row + i + 1, 0, 2);
    for (fc_index p = first; p < end; p++) {
        const double *across = lower_rows[p] + i, *along = row + lower[p];
        x[p] = *(lower[p] < i ? across : along), y[p] = row[higher[p]];
    }
    fc_unions unions = {r->lower_sizes, r->higher_sizes, r->heights, x, y, r->old.sizes[i]};
    fc_lance_williams()->unite_each(r->method, &unions, (fc_range){first, end}, x);
    fc_lance_williams()->squeeze(row, r->kept, (fc_range){r->from[index] + 1, r->old.count},
                                 out + index + 1);
    for (fc_index p = first; p < end; p++)
        out[column[p]] = x[p];
}

static void sweep_band(void *context, fc_index task, int worker) {
    const round_state *r = context;
    workspace *space = &r->spaces[worker];
    const fc_index count = r->new.count;
    const fc_range band = fc_chunk(task, BAND, count - 1);
    for (fc_index i = band.begin; i < band.end; i++) {
        const fc_range later = {i + 1, count};
        double *row = (double *)r->new.rows[i];
        if (r->n_pairs > 0) {
            fc_index a = r->partner[i], b = r->from[i];
            merge_columns(r, space, b, i, row);
            if (a != FC_NONE) {
                merge_columns(r, space, a, i, space->partner);
                fc_union merge = {
                    r->old.sizes[a], r->old.sizes[b], r->old.rows[a][b], space->partner, row,
                    r->new.sizes};
                fc_lance_williams()->unite(r->method, &merge, later, row);
            }
        }
        const double *next = r->n_pairs > 0 ? r->old.rows[r->from[i + 1]] + r->from[i + 1]
                                            : r->new.rows[i + 1] + i;
        fc_nearest_two found = r->later[i] =
            fc_lance_williams()->watch(row, i, later, space->columns, next);
        if (!(found.value >= 0 && found.value < found.runner_up))
            fc_fail(r->job, FC_GAVE_UP);
    }
}

// Leaves each new cluster's nearest neighbour in `later`.
static bool sweep(round_state *r) {
    const fc_index count = r->new.count;
    for (int w = 0; w < r->workers; w++)
        for (fc_index i = 0; i < count; i++)
            r->spaces[w].columns.value[i] = r->spaces[w].columns.runner_up[i] = INFINITY;
    r->later[count - 1] = (fc_nearest_two){INFINITY, INFINITY, FC_NONE};
    if (!fc_parallel(r->job, r->workers, fc_chunks(count - 1, BAND), sweep_band, r))
        return false;
    for (fc_index i = 0; i < count; i++) {
        fc_nearest_two *best = &r->later[i];
        for (int w = 0; w < r->workers; w++) {
            fc_watch seen = r->spaces[w].columns;
            best->runner_up = fc_lesser(fc_lesser(best->runner_up, seen.runner_up[i]),
                                        fc_greater(best->value, seen.value[i]));
            if (seen.value[i] < best->value)
                best->value = seen.value[i], best->index = seen.index[i];
        }
        if (!fc_is_clear(best->value, best->runner_up))
            fc_fail(r->job, FC_GAVE_UP);
    }
    return !fc_failed(r->job);
}

// Lays out the next level, in which a union takes the place of its higher part.
static void pair_off(round_state *r, fc_edge *merges) {
    level old = r->new, *new = &r->new;
    *new = r->old, r->old = old;
    new->count = r->n_pairs = 0;
    memset(r->kept, 0, (size_t)(old.count / 8 + 2));
    for (fc_index b = 0; b < old.count; b++) {
        fc_index a = r->later[b].index;
        bool merges_now = r->later[a].index == b;
        if (merges_now && a > b)
            continue;
        fc_index i = new->count++;
        r->kept[b / 8] |= (uint8_t)(1 << b % 8);
        r->from[i] = b, r->partner[i] = merges_now ? a : FC_NONE;
        new->rows[i] = old.rows[b] + (b - i), new->names[i] = old.names[b];
        new->sizes[i] = old.sizes[b] + (merges_now ? old.sizes[a] : 0);
        if (merges_now) {
            fc_index p = r->n_pairs++;
            r->lower[p] = a, r->higher[p] = b, r->column[p] = i, r->lower_rows[p] = old.rows[a];
            r->lower_sizes[p] = old.sizes[a], r->higher_sizes[p] = old.sizes[b];
            r->heights[p] = r->later[b].value;
            merges[p] = (fc_edge){old.names[a], old.names[b], r->heights[p]};
        }
        r->first_pair[i] = r->n_pairs;
    }
}

static level new_level(fc_job *job, fc_index n) {
    return (level){n, FC_NEW(job, const double *, n), FC_NEW(job, double, n),
                   FC_NEW(job, fc_index, n)};
}

static round_state new_state(fc_job *job, const fc_source *source, fc_method method) {
    const fc_index n = source->n;
    round_state r = {job, method, new_level(job, n), new_level(job, n),
                     .workers = fc_start_workers(job, 2 * (double)fc_pairs(n))};
    fc_index **indexes[] = {&r.from, &r.partner, &r.first_pair, &r.lower, &r.higher, &r.column};
    for (size_t k = 0; k < sizeof indexes / sizeof *indexes; k++)
        *indexes[k] = FC_NEW(job, fc_index, n);
    r.lower_sizes = FC_NEW(job, double, n), r.higher_sizes = FC_NEW(job, double, n);
    r.heights = FC_NEW(job, double, n), r.lower_rows = FC_NEW(job, const double *, n);
    r.kept = FC_NEW(job, uint8_t, n / 8 + 2), r.later = FC_NEW(job, fc_nearest_two, n);
    r.spaces = FC_NEW(job, workspace, r.workers);
    for (int w = 0; w < r.workers && !fc_failed(job); w++)
        r.spaces[w] = (workspace){
            {FC_NEW(job, double, n), FC_NEW(job, double, n), FC_NEW(job, fc_index, n + 8)},
            FC_NEW(job, double, n),
            FC_NEW(job, double, n),
            FC_NEW(job, double, n)};
    for (fc_index i = 0; i < n && !fc_failed(job); i++) {
        r.new.rows[i] = (const double *)source->stored + fc_stored_row(source, i);
        r.new.sizes[i] = 1, r.new.names[i] = i;
    }
    return r;
}

bool fc_rounds(fc_job *job, const fc_source *source, fc_linkage_options options,
               fc_edge *merges) {
    const fc_index n = source->n;
    round_state r = new_state(job, source, options.method);
    double passes = 0, *own = options.workspace;
    bool has_written = false;
    fc_expect(job, fc_pairs(n));
    while (r.new.count > 1 && !fc_failed(job) && sweep(&r)) {
        pair_off(&r, merges + (n - r.new.count));
        const fc_index count = r.new.count;
        double size = (double)fc_pairs(count) / (double)fc_pairs(n);
        double shrinkage = (double)r.n_pairs / (double)r.old.count;
        if (passes + size / (2 * shrinkage) > MAX_PASSES) // the rest is a geometric series
            fc_fail(job, FC_GAVE_UP);
        passes += size;
        fc_advance(job, fc_pairs(r.old.count) - fc_pairs(count));
        if (!own && (own = FC_NEW(job, double, fc_pairs(count) + 1))) // the source is only read
            for (fc_index i = 0; i < count; i++)
                r.new.rows[i] = own + 1 + fc_condensed_row(count, i);
        has_written |= fc_proceed(job, 0);
    }
    fc_require_distinct_heights(job, merges, n);
    return has_written;
}
