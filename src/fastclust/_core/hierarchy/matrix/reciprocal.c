// Merging all pairs of reciprocal nearest neighbours at once (de Rham 1980), for reducible
// methods on a stored triangle. A round is one streaming pass that updates the triangle,
// compacts it and finds the next neighbours. So it is bound by the memory's bandwidth where the
// chain is bound by its latency, and takes about 0.6 of the chain's time.
//
// The order of merges is not SciPy's, so this gives up at any near-tie, which on tied data is
// within the first few rows. It also gives up on data that merges too slowly, and on any
// distance that is negative or not finite.
#include "base/threads.h"
#include "hierarchy/matrix/back_end.h"

enum { ROW_BLOCK = 64 };

static const double MAX_PASSES = 10; // over the whole triangle; the chain costs about as much

// The active clusters of one round.
typedef struct {
    fc_index count;
    const double **rows; // rows[i][j] is the distance between i and j > i
    double *sizes;
    fc_index *points; // any one of each cluster
} triangle;

// Where a cluster of the new triangle comes from. A union takes the place of its higher part.
typedef struct {
    fc_index higher;
    fc_index lower;      // FC_NONE if it did not merge
    fc_index first_pair; // of those in later columns
} origin;

// The pairs that merge in this round, in the order of their unions' columns.
typedef struct {
    fc_index count;
    fc_index *lower, *higher; // in the old triangle
    fc_index *columns;        // in the new one
    const double **lower_rows;
    double *lower_sizes, *higher_sizes, *heights;
} pair_list;

typedef struct {
    fc_column_minima minima;
    double *to_lower, *to_higher; // by pair
    double *lower_row;
} worker_scratch;

typedef struct {
    fc_job *job;
    fc_method method;
    triangle old, new;
    origin *origins;
    pair_list pairs;
    uint8_t *kept;           // a bit for each old cluster that is not a lower part
    fc_nearest_two *nearest; // by new cluster
    int workers;
    worker_scratch *scratch;
} round_state;

// Writes the distances from `part`, an old cluster within new cluster i, to the later new
// clusters. Only the rows of lower parts are read down a column, and nobody writes those, so a
// row can be rewritten where it lies.
static void merge_columns(const round_state *r, worker_scratch *scratch, fc_index part,
                          fc_index i, double *out) {
    const pair_list pairs = r->pairs;
    const origin from = r->origins[i];
    const double *row = r->old.rows[part];
    double *to_lower = scratch->to_lower;
    double *to_higher = scratch->to_higher;

    // Eight rows share a cache line of each column, so each prefetches an eighth of the next.
    if (part == from.higher)
        for (fc_index p = from.first_pair + ((i - from.first_pair) & 7); p < pairs.count;
             p += 8)
            __builtin_prefetch(
                pairs.lower[p] < part ? pairs.lower_rows[p] + part + 16 : row + part + 1, 0, 2);
    for (fc_index p = from.first_pair; p < pairs.count; p++) {
        const double *in_column = pairs.lower_rows[p] + part;
        const double *in_row = row + pairs.lower[p];
        to_lower[p] = *(pairs.lower[p] < part ? in_column : in_row);
        to_higher[p] = row[pairs.higher[p]];
    }
    const fc_unions unions = {.sizes_x = pairs.lower_sizes,
                              .sizes_y = pairs.higher_sizes,
                              .distances = pairs.heights,
                              .to_x = to_lower,
                              .to_y = to_higher,
                              .size = r->old.sizes[part]};
    double *to_unions = to_lower;
    fc_lance_williams()->update_each(r->method, &unions,
                                     (fc_range){from.first_pair, pairs.count}, to_unions);
    fc_lance_williams()->compress(row, r->kept, (fc_range){from.higher + 1, r->old.count},
                                  out + i + 1);
    for (fc_index p = from.first_pair; p < pairs.count; p++)
        out[pairs.columns[p]] = to_unions[p];
}

static void write_row(const round_state *r, worker_scratch *scratch, fc_index i) {
    const origin from = r->origins[i];
    double *row = (double *)r->new.rows[i];
    merge_columns(r, scratch, from.higher, i, row);
    if (from.lower == FC_NONE)
        return;
    merge_columns(r, scratch, from.lower, i, scratch->lower_row);
    const fc_union merge = {.size_x = r->old.sizes[from.lower],
                            .size_y = r->old.sizes[from.higher],
                            .distance = r->old.rows[from.lower][from.higher],
                            .to_x = scratch->lower_row,
                            .to_y = row,
                            .sizes = r->new.sizes};
    fc_lance_williams()->update(r->method, &merge, (fc_range){i + 1, r->new.count}, row);
}

static void write_and_search_rows(void *context, fc_index task, int worker) {
    const round_state *r = context;
    worker_scratch *scratch = &r->scratch[worker];
    const fc_range rows = fc_chunk(task, ROW_BLOCK, r->new.count - 1);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const double *read_next = r->new.rows[i + 1] + i;
        if (r->pairs.count > 0) {
            write_row(r, scratch, i);
            const fc_index next = r->origins[i + 1].higher;
            read_next = r->old.rows[next] + next;
        }
        const fc_nearest_two later = fc_lance_williams()->search_row(
            r->new.rows[i], i, (fc_range){i + 1, r->new.count}, scratch->minima, read_next);
        r->nearest[i] = later;
        if (!(later.value >= 0 && later.value < later.runner_up))
            fc_fail(r->job, FC_GAVE_UP);
    }
}

// Writes the new triangle, and finds each of its clusters' nearest neighbour.
static bool run_pass(round_state *r) {
    const fc_index count = r->new.count;
    for (int w = 0; w < r->workers; w++)
        for (fc_index i = 0; i < count; i++) {
            r->scratch[w].minima.value[i] = INFINITY;
            r->scratch[w].minima.runner_up[i] = INFINITY;
        }
    r->nearest[count - 1] = (fc_nearest_two){INFINITY, INFINITY, FC_NONE};
    if (!fc_parallel(r->job, r->workers, fc_chunks(count - 1, ROW_BLOCK), write_and_search_rows,
                     r))
        return false;

    for (fc_index i = 0; i < count; i++) {
        fc_nearest_two *nearest = &r->nearest[i];
        for (int w = 0; w < r->workers; w++) {
            const fc_column_minima earlier = r->scratch[w].minima;
            nearest->runner_up = fc_lesser(fc_lesser(nearest->runner_up, earlier.runner_up[i]),
                                           fc_greater(nearest->value, earlier.value[i]));
            if (earlier.value[i] < nearest->value) {
                nearest->value = earlier.value[i];
                nearest->index = earlier.index[i];
            }
        }
        if (!fc_is_clear(nearest->value, nearest->runner_up))
            fc_fail(r->job, FC_GAVE_UP);
    }
    return !fc_failed(r->job);
}

static void add_pair(round_state *r, fc_index lower, fc_index higher, fc_index column) {
    pair_list *pairs = &r->pairs;
    const fc_index p = pairs->count++;
    pairs->lower[p] = lower;
    pairs->higher[p] = higher;
    pairs->columns[p] = column;
    pairs->lower_rows[p] = r->old.rows[lower];
    pairs->lower_sizes[p] = r->old.sizes[lower];
    pairs->higher_sizes[p] = r->old.sizes[higher];
    pairs->heights[p] = r->nearest[higher].value;
}

// Records the round's merges, and lays out the next triangle over the present one.
static void merge_pairs(round_state *r, fc_edge *merges) {
    const triangle old = r->new;
    r->new = r->old;
    r->old = old;
    r->new.count = 0;
    r->pairs.count = 0;
    memset(r->kept, 0, (size_t)(old.count / 8 + 2));
    for (fc_index b = 0; b < old.count; b++) {
        const fc_index a = r->nearest[b].index;
        const bool are_reciprocal = r->nearest[a].index == b;
        if (are_reciprocal && a > b)
            continue;
        const fc_index i = r->new.count++;
        r->kept[b / 8] |= (uint8_t)(1 << b % 8);
        r->new.rows[i] = old.rows[b] + (b - i);
        r->new.points[i] = old.points[b];
        r->new.sizes[i] = old.sizes[b];
        if (are_reciprocal) {
            r->new.sizes[i] += old.sizes[a];
            *merges++ = (fc_edge){old.points[a], old.points[b], r->nearest[b].value};
            add_pair(r, a, b, i);
        }
        r->origins[i] = (origin){b, are_reciprocal ? a : FC_NONE, r->pairs.count};
    }
}

static triangle new_triangle(fc_job *job, fc_index n) {
    return (triangle){n, FC_NEW(job, const double *, n), FC_NEW(job, double, n),
                      FC_NEW(job, fc_index, n)};
}

static round_state first_round(fc_job *job, const fc_source *source, fc_method method) {
    const fc_index n = source->n;
    round_state r = {.job = job,
                     .method = method,
                     .old = new_triangle(job, n),
                     .new = new_triangle(job, n),
                     .origins = FC_NEW(job, origin, n),
                     .pairs = {.lower = FC_NEW(job, fc_index, n),
                               .higher = FC_NEW(job, fc_index, n),
                               .columns = FC_NEW(job, fc_index, n),
                               .lower_rows = FC_NEW(job, const double *, n),
                               .lower_sizes = FC_NEW(job, double, n),
                               .higher_sizes = FC_NEW(job, double, n),
                               .heights = FC_NEW(job, double, n)},
                     .kept = FC_NEW(job, uint8_t, n / 8 + 2),
                     .nearest = FC_NEW(job, fc_nearest_two, n),
                     .workers = fc_start_workers(job, 2 * (double)fc_pairs(n))};
    r.scratch = FC_NEW(job, worker_scratch, r.workers);
    for (int w = 0; w < r.workers && !fc_failed(job); w++)
        r.scratch[w] = (worker_scratch){.minima = {.value = FC_NEW(job, double, n),
                                                   .runner_up = FC_NEW(job, double, n),
                                                   .index = FC_NEW(job, fc_index, n + 8)},
                                        .to_lower = FC_NEW(job, double, n),
                                        .to_higher = FC_NEW(job, double, n),
                                        .lower_row = FC_NEW(job, double, n)};
    for (fc_index i = 0; i < n && !fc_failed(job); i++) {
        r.new.rows[i] = (const double *)source->stored + fc_stored_row(source, i);
        r.new.sizes[i] = 1;
        r.new.points[i] = i;
    }
    return r;
}

void fc_link_by_rounds(fc_job *job, const fc_source *source, fc_linkage_options options,
                       fc_edge *merges) {
    const fc_index n = source->n;
    double *workspace = NULL;
    round_state r = first_round(job, source, options.method);
    double passes = 0;
    fc_expect(job, fc_pairs(n));
    while (r.new.count > 1 && fc_proceed(job, 0) && run_pass(&r)) {
        merge_pairs(&r, merges + (n - r.new.count));
        const fc_index count = r.new.count;
        fc_advance(job, fc_pairs(r.old.count) - fc_pairs(count));

        // If clusters go on merging at this rate, the passes to come are a geometric series.
        const double next_pass = (double)fc_pairs(count) / (double)fc_pairs(n);
        const double rate = (double)r.pairs.count / (double)r.old.count;
        if (passes + next_pass / (2 * rate) > MAX_PASSES)
            fc_fail(job, FC_GAVE_UP);
        passes += next_pass;

        if (!workspace) { // the caller's triangle may only be read
            workspace = FC_NEW(job, double, fc_pairs(count) + 1);
            for (fc_index i = 0; workspace && i < count; i++)
                r.new.rows[i] = workspace + 1 + fc_condensed_row(count, i);
        }
    }
    fc_require_distinct_heights(job, merges, n);
}
