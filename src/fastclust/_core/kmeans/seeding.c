// Greedy k-means++ (Arthur and Vassilvitskii 2007). Each round draws a few rows, with chances
// in proportion to their weight times their squared distance from the centres so far, and keeps
// the one that lowers the inertia most; on a tie, the first drawn. O(nkd log k) time at worst.
//
// Two filters spare most distances, and change no bit. A candidate cannot take a row from a
// centre that is twice as far from it as that row is, so such rows are never read. And in many
// columns, byte copies of the rows rule out most other pairs.
#include "kmeans/seeding.h"

#include "base/threads.h"
#include "kernels/reductions.h"
#include "kmeans/assignment.h"

enum {
    BLOCK_VALUES = 1 << 17,
    MOST_UNPRUNED_TERMS = 40, // to measure this many a row costs less than to list the rows
    FEWEST_BYTE_COLUMNS = 32,
    FEWEST_BYTE_ROUNDS = 16,
    ROUNDS_BETWEEN_TRIES = 4, // of the byte filter, on a block where too many pairs survived it
};

typedef struct {
    _Alignas(64) double costs[FC_MAX_TRIALS];
    double mass;
    fc_index tried;       // rows in this round
    fc_index retry_round; // of the byte filter
    bool has_copies;
} block_state;

typedef struct {
    const fc_dataset *data;
    fc_index block_rows, blocks;
    block_state *states;
    fc_reader *readers;
    double *closest; // by row: the squared distance to its centre; NULL until there is one
    double *centres;
    fc_targets candidates;
    fc_index round, winner;

    // Only for pruning. Each block lists in `tried` the rows that the round's candidates might
    // take, and `closer` says which would.
    int32_t *owners; // by row: its centre
    double
        *safe_radii; // by centre, squared: rows this close to it are safe from every candidate
    int32_t *tried;
    uint32_t *closer;

    // Only for the byte filter.
    fc_copy_format format;
    char *copies, *candidate_copies, *panels;
    fc_survivors *survivors; // by worker

    // Only for sparse rows: the candidates, and by panel and row, which of them are closer.
    fc_sparse_panel *sparse_panels;
    uint16_t *sparse_closer;
} seeding;

static fc_range rows_of(const seeding *s, fc_index block) {
    return fc_chunk(block, s->block_rows, s->data->rows.n);
}

static fc_index list_start(const seeding *s, fc_index block) {
    return block * (s->block_rows + FC_LIST_PADDING);
}

static fc_row_list padded_list(int32_t *listed, fc_index count) {
    for (int spare = 0; count > 0 && spare < FC_LIST_PADDING; spare++)
        listed[count + spare] = listed[count - 1];
    return (fc_row_list){count, listed};
}

static void weigh_block(void *context, fc_index block, int worker) {
    (void)worker;
    const seeding *s = context;
    const fc_range rows = rows_of(s, block);
    const double *closest = s->closest ? s->closest + rows.begin : NULL;
    const double *weights = s->data->weights ? s->data->weights + rows.begin : NULL;
    s->states[block].mass = fc_trials()->mass(closest, weights, fc_length(rows));
}

// The row at which the running mass passes `share` of the whole. If rounding leaves it short,
// the last row that has any; if none has, the first.
static fc_index draw_row(const seeding *s, double share) {
    double left = 0;
    for (fc_index block = 0; block < s->blocks; block++)
        left += s->states[block].mass;
    left *= share;
    fc_index found = 0, row = 0;
    double within = 0;
    for (fc_index block = 0; block < s->blocks && left >= 0; block++) {
        if (s->states[block].mass > 0) {
            found = block;
            within = left;
        }
        left -= s->states[block].mass;
    }
    const fc_range rows = rows_of(s, found);
    const double *weights = s->data->weights;
    for (fc_index i = rows.begin; i < rows.end && within >= 0; i++) {
        const double mass = (s->closest ? s->closest[i] : 1) * (weights ? weights[i] : 1);
        row = mass > 0 ? i : row;
        within -= mass;
    }
    return row;
}

// Half the distance to the nearest candidate, with room for rounding.
static void find_safe_radii(void *context, fc_index block, int worker) {
    (void)worker;
    const seeding *s = context;
    const fc_index d = s->data->rows.d;
    const fc_range centres = fc_chunk(block, s->block_rows, s->round);
    const fc_trial trial = {
        .x = fc_dense_rows(s->centres + centres.begin * d, fc_length(centres), d),
        .rows.count = fc_length(centres),
        .candidates = s->candidates};
    fc_trials()->nearest(&trial, s->safe_radii + centres.begin);
    for (fc_index c = centres.begin; c < centres.end; c++)
        s->safe_radii[c] *= 0.25 - 0x1p-20;
}

static fc_row_list list_unsafe_rows(const seeding *s, fc_index block) {
    const fc_range rows = rows_of(s, block);
    const double *closest = s->closest + rows.begin, *radii = s->safe_radii;
    const int32_t *owners = s->owners + rows.begin;
    int32_t *tried = s->tried + list_start(s, block);
    fc_index count = 0;
    for (int32_t i = 0; i < fc_length(rows); i++) {
        tried[count] = i;
        count += closest[i] > radii[owners[i]];
    }
    return padded_list(tried, count);
}

// A trial of the whole block, whose rows are not read yet.
static fc_trial open_block(const seeding *s, fc_index block, fc_reader *reader) {
    const fc_range rows = rows_of(s, block);
    fc_seek(reader, rows);
    return (fc_trial){.x = reader->rows,
                      .rows.count = fc_length(rows),
                      .weights = reader->weights,
                      .closest = s->closest + rows.begin,
                      .candidates = s->candidates};
}

// Finds the block's costs, unless so many pairs survive that it is faster to measure them all.
static bool try_by_bytes(const seeding *s, fc_index block, const fc_trial *trial, int worker) {
    block_state *state = &s->states[block];
    if (s->round < state->retry_round || trial->rows.count == 0)
        return false;
    fc_reader *reader = &s->readers[worker];
    char *copies = s->copies + reader->range.begin * fc_copy_size(FC_BYTE_COPY, trial->x.d);
    if (!state->has_copies)
        fc_copy_block(reader, &s->format, copies);
    state->has_copies = true;
    fc_survivors *survivors = &s->survivors[worker];
    const fc_index most =
        fc_min(trial->rows.count * s->candidates.count / 4, FC_MAX_TRIAL_PAIRS);
    if (!fc_trials()->filter(trial, &s->format, copies, s->panels, most, survivors)) {
        state->retry_round = s->round + ROUNDS_BETWEEN_TRIES;
        return false;
    }
    for (fc_index p = 0; p < survivors->count; p++)
        fc_read_row(reader, trial->rows.listed[survivors->pairs[p].at]);
    fc_trials()->filtered_costs(trial, survivors, state->costs,
                                s->closer + list_start(s, block));
    return true;
}

static void try_block(void *context, fc_index block, int worker) {
    const seeding *s = context;
    fc_trial trial = open_block(s, block, &s->readers[worker]);
    if (s->tried)
        trial.rows = list_unsafe_rows(s, block);
    s->states[block].tried = trial.rows.count;
    if (s->copies && try_by_bytes(s, block, &trial, worker))
        return;
    fc_read_rows(&s->readers[worker], trial.rows);
    uint32_t *closer = s->tried ? s->closer + list_start(s, block) : NULL;
    fc_trials()->costs(&trial, s->states[block].costs, closer);
}

// Narrows the block's tried rows to those that the winning candidate is closer to.
static fc_row_list list_taken_rows(const seeding *s, fc_index block) {
    int32_t *taken = s->tried + list_start(s, block);
    const uint32_t *closer = s->closer + list_start(s, block);
    const fc_index tried = s->states[block].tried, winner = s->winner;
    fc_index count = 0;
    for (fc_index at = 0; at < tried; at++) {
        taken[count] = taken[at];
        count += closer[at] >> winner & 1;
    }
    return padded_list(taken, count);
}

// Gives the newest centre the block's rows that are closer to it.
static void update_block(void *context, fc_index block, int worker) {
    const seeding *s = context;
    const fc_index first = rows_of(s, block).begin;
    fc_trial trial = open_block(s, block, &s->readers[worker]);
    trial.candidates = (fc_targets){s->centres + s->round * trial.x.d, 1};
    if (s->round > 0 && s->tried)
        trial.rows = list_taken_rows(s, block);
    if (s->round == 0 || s->tried)
        trial.closest = NULL;
    if (trial.rows.count == 0)
        return;
    fc_read_rows(&s->readers[worker], trial.rows);
    double distances[FC_MAX_TRIAL_ROWS];
    fc_trials()->nearest(&trial, trial.rows.listed ? distances : s->closest + first);
    for (fc_index at = 0; trial.rows.listed && at < trial.rows.count; at++) {
        s->closest[first + trial.rows.listed[at]] = distances[at];
        s->owners[first + trial.rows.listed[at]] = (int32_t)s->round;
    }
    weigh_block(context, block, worker);
}

static void try_sparse_block(void *context, fc_index block, int worker) {
    (void)worker;
    const seeding *s = context;
    const fc_rows *x = &s->data->rows;
    for (fc_index p = 0; p * FC_SPARSE_LANES < s->candidates.count; p++)
        fc_sparse_centres()->costs(x, rows_of(s, block), &s->sparse_panels[p], s->data->weights,
                                   s->closest, s->states[block].costs + p * FC_SPARSE_LANES,
                                   s->sparse_closer + p * x->n);
}

static void update_sparse_block(void *context, fc_index block, int worker) {
    const seeding *s = context;
    const fc_index panel = s->winner / FC_SPARSE_LANES, lane = s->winner % FC_SPARSE_LANES;
    const uint16_t *closer = s->sparse_closer + panel * s->data->rows.n;
    const fc_range rows = rows_of(s, block);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        if (s->round > 0 && !(closer[i] >> lane & 1))
            continue;
        double distances[FC_SPARSE_LANES];
        fc_sparse_centres()->distances(&s->data->rows, i, &s->sparse_panels[panel], distances);
        s->closest[i] = distances[lane];
    }
    weigh_block(context, block, worker);
}

static fc_index best_candidate(const seeding *s) {
    fc_best best = {INFINITY, 0};
    for (fc_index t = 0; t < s->candidates.count; t++) {
        double cost = 0;
        for (fc_index block = 0; block < s->blocks; block++)
            cost += s->states[block].costs[t];
        best = fc_better((fc_best){cost, t}, best);
    }
    return best.index;
}

static void start_pruning(fc_job *job, seeding *s, fc_index k) {
    const fc_index n = s->data->rows.n, listed = n + s->blocks * FC_LIST_PADDING;
    s->owners = FC_ZEROS(job, int32_t, n);
    s->safe_radii = FC_NEW(job, double, k);
    s->tried = FC_NEW(job, int32_t, listed);
    s->closer = FC_NEW(job, uint32_t, listed);
}

// The copies are made only if they leave as much memory again.
static void start_byte_filter(fc_job *job, seeding *s, fc_index k, int workers) {
    const fc_index n = s->data->rows.n, d = s->data->rows.d,
                   size = fc_copy_size(FC_BYTE_COPY, d);
    const bool pays = d >= FEWEST_BYTE_COLUMNS && k >= FEWEST_BYTE_ROUNDS;
    const bool is_wanted =
        fc_forced_kernel == FC_BY_COST ? pays : fc_forced_kernel == FC_BYTE_FILTER;
    if (!is_wanted || !fc_fits(job, 2 * (double)(n * size)))
        return;
    double *origin = FC_NEW(job, double, fc_origin_length(d));
    float *scaled_origin = FC_NEW(job, float, fc_origin_length(d));
    s->copies = FC_NEW(job, char, (n * size));
    s->candidate_copies = FC_NEW(job, char, (FC_MAX_TRIALS * size));
    s->panels = FC_NEW(job, char, fc_panel_size(FC_BYTE_COPY, d, FC_MAX_TRIALS));
    s->survivors = FC_NEW(job, fc_survivors, workers);
    fc_find_origin(job, s->data, origin);
    if (fc_failed(job))
        return;
    // Fill values must not set the scale. The filter passes the rows that are out of its range.
    const double typical = fc_largest(fc_reductions()->extent(origin, d));
    const bool has_far = typical > 0 && typical < s->data->largest * FC_FAR_BELOW;
    const double scale = fc_copy_scale(has_far ? 0x1p20 * typical : s->data->largest);
    s->format = fc_byte_format(d, origin, scale, scaled_origin);
}

static void pack_byte_candidates(const seeding *s) {
    const fc_index d = s->format.d, size = fc_copy_size(FC_BYTE_COPY, d);
    const int lanes = fc_rounding()->lanes;
    const fc_copy *copies[FC_MAX_TRIALS];
    for (fc_index t = 0; t < s->candidates.count; t++) {
        fc_copy *copy = (fc_copy *)(s->candidate_copies + t * size);
        fc_rounding()->round(&s->format, s->candidates.values + t * d, copy);
        copies[t] = copy;
    }
    for (int first = 0; first < s->candidates.count; first += lanes)
        fc_rounding()->pack(&s->format, copies + first,
                            (int)fc_min(s->candidates.count - first, lanes),
                            s->panels + fc_panel_size(FC_BYTE_COPY, d, first));
}

static void start_sparse(fc_job *job, seeding *s, fc_index trials) {
    const fc_rows *x = &s->data->rows;
    fc_arena arena = {0};
    fc_plan_sparse_panels(&arena, trials, x->d);
    arena = (fc_arena){.memory = FC_NEW(job, char, (fc_index)arena.used)};
    s->sparse_panels = fc_plan_sparse_panels(&arena, trials, x->d);
    s->sparse_closer = FC_NEW(job, uint16_t, fc_chunks(trials, FC_SPARSE_LANES) * x->n);
}

// Readies the round's candidates for whichever filters there are.
static void prepare_candidates(fc_job *job, seeding *s, int workers) {
    if (s->sparse_panels)
        fc_pack_sparse_panels(job, s->candidates, s->data->rows.d, s->sparse_panels);
    if (s->copies)
        pack_byte_candidates(s);
    if (s->tried)
        fc_parallel(job, workers, fc_chunks(s->round, s->block_rows), find_safe_radii, s);
}

void fc_seed_centres(fc_job *job, const fc_dataset *data, fc_index k, fc_index trials,
                     const double *draws, fc_index *chosen) {
    const fc_index n = data->rows.n, d = data->rows.d, length = fc_row_length(&data->rows);
    const bool is_sparse = fc_is_sparse(&data->rows);
    const fc_index block_rows = fc_clamp(BLOCK_VALUES / length, 64, FC_MAX_TRIAL_ROWS);
    const fc_index blocks = fc_chunks(n, block_rows);
    const double cost =
        (double)n * ((double)(length + 6) / (is_sparse ? 1 : 6) + fc_read_cost(data));
    fc_start_workers(job, cost * (double)k / 4); // the rounds together pay for the threads
    const int workers = fc_start_workers(job, cost);
    double *closest = FC_NEW(job, double, n);
    double *candidates = FC_NEW(job, double, (trials * d));
    seeding s = {.data = data,
                 .block_rows = block_rows,
                 .blocks = blocks,
                 .states = FC_ZEROS(job, block_state, blocks),
                 .readers = fc_new_readers(job, data, workers, block_rows),
                 .centres = is_sparse ? NULL : FC_NEW(job, double, (k * d))};
    if (is_sparse) {
        start_sparse(job, &s, trials);
    } else if (k > 2 && trials * (d + 2) > MOST_UNPRUNED_TERMS) {
        start_pruning(job, &s, k);
        start_byte_filter(job, &s, k, workers);
    }
    if (!fc_parallel(job, workers, blocks, weigh_block, &s))
        return;
    for (; s.round < k; s.round++) {
        fc_index drawn[FC_MAX_TRIALS];
        s.candidates = (fc_targets){candidates, s.round > 0 ? trials : 1};
        for (fc_index t = 0; t < s.candidates.count; t++) {
            drawn[t] = draw_row(&s, *draws++);
            fc_get_row(data, drawn[t], candidates + t * d);
        }
        prepare_candidates(job, &s, workers);
        if (s.round > 0)
            fc_parallel(job, workers, blocks, is_sparse ? try_sparse_block : try_block, &s);
        s.winner = best_candidate(&s);
        chosen[s.round] = drawn[s.winner];
        if (s.round == k - 1 || !fc_proceed(job, 0))
            return;
        if (s.centres)
            memcpy(s.centres + s.round * d, candidates + s.winner * d,
                   (size_t)d * sizeof(double));
        s.closest = closest;
        if (!fc_parallel(job, workers, blocks, is_sparse ? update_sparse_block : update_block,
                         &s))
            return;
    }
}
