#include "medoids/seating.h"

#include "base/threads.h"

enum { FEW_ROWS = 400 };   // up to which a square is kept
enum { FEW_MEDOIDS = 16 }; // up to which reseating all its rows beats picking out some
enum { STRANDS = 4 };      // sums for each slot, so that additions need not wait for each other

static void copy_out(fc_seating *s, const fc_index *candidates, fc_index count) {
    const fc_index n = s->n, stride = s->stride = fc_round_up(n, 16) + 8;
    const bool in_order =
        !memcmp(candidates, s->everyone.ids, (size_t)count * sizeof(fc_index));
    const fc_index size = n * stride + FC_PANEL, to_pick = in_order ? 0 : count;
    double *square = FC_ZEROS(s->job, double, (in_order ? size : 2 * size));
    if (!square)
        return;
    double *by_candidate = in_order ? square : square + size;
    for (fc_index band = 0; band * FC_PANEL < n && fc_proceed(s->job, 0); band++) {
        const fc_range rows = fc_chunk(band, FC_PANEL, n);
        if (!s->source->stored)
            fc_block_read(&s->everyone, rows, square + rows.begin * stride, stride);
        for (fc_index i = rows.begin; i < rows.end; i++) {
            double *row = square + i * stride;
            if (s->source->stored)
                fc_block_row(&s->everyone, i, row);
            row[i] = 0;
#pragma GCC unroll 4
            for (fc_index c = 0; c < to_pick; c++)
                by_candidate[i * stride + c] = row[candidates[c]];
        }
    }
    s->square = square, s->by_candidate = by_candidate;
}

static const double *distances_from(const fc_seating *s, fc_index row, double *scratch) {
    if (s->square)
        return s->square + row * s->stride;
    fc_block_row(&s->everyone, row, scratch);
    return scratch;
}

static fc_seats new_seats(fc_job *job, fc_index n) {
    n = fc_round_up(n, FC_SEAT_GROUP);
    return (fc_seats){FC_ZEROS(job, double, n), FC_ZEROS(job, double, n),
                      FC_ZEROS(job, fc_index, n), FC_ZEROS(job, fc_index, n)};
}

static void unseat(fc_seats seats, fc_index n) {
    for (fc_index i = 0; i < n; i++)
        seats.first[i] = seats.second[i] = INFINITY;
}

fc_seating fc_seating_new(fc_job *job, const fc_source *source, const fc_index *candidates,
                          fc_index n_candidates, fc_index *medoids, fc_index capacity) {
    const fc_index n = source->n;
    const bool is_few = n <= FEW_ROWS;
    int workers =
        is_few
            ? 1
            : fc_start_workers(job, (double)n * (double)n_candidates * fc_source_cost(source));
    workers = (int)fc_min(workers, fc_chunks(n_candidates, FC_TILE));
    fc_seating s = {
        .job = job,
        .source = source,
        .n = n,
        .medoids = medoids,
        .is_medoid = FC_ZEROS(job, bool, n),
        .seats = new_seats(job, n),
        .loss = INFINITY,
        .reach = INFINITY,
        .rounding = 2 * (double)(n + 2) * DBL_EPSILON,
        .moved = FC_NEW(job, fc_index, n),
        .before = new_seats(job, n),
        .workers = workers,
        .sheets = is_few ? NULL : fc_tiles_new(job, source, workers),
        .everyone = fc_block_new(job, source, n),
        .scratch_size = fc_round_up(n, FC_SEAT_GROUP) + fc_round_up(STRANDS * capacity, 8),
    };
    s.scratch = FC_ZEROS(job, double, (workers * s.scratch_size));
    if (fc_failed(job))
        return s;
    fc_block_span(&s.everyone, (fc_range){0, n});
    unseat(s.seats, n);
    if (is_few)
        copy_out(&s, candidates, n_candidates);
    return s;
}

typedef struct {
    const fc_seating *s;
    const fc_index *rows;
    fc_index count;
} reseating;

static void offer_from_square(const fc_seating *s, const fc_seats *seats, const fc_index *rows,
                              fc_index count) {
    double line[FC_TILE] = {0};
    for (fc_index slot = 0; slot < s->k; slot++) {
        const double *distances = s->square + s->medoids[slot] * s->stride;
        for (fc_index c = 0; c < count; c++)
            line[c] = distances[rows[c]];
        fc_swaps()->offer(seats, count, slot, line);
    }
}

static void offer_from_sheets(const fc_seating *s, const fc_seats *seats, const fc_index *rows,
                              fc_index count, int worker) {
    fc_tile *sheet = &s->sheets[worker];
    fc_tile_columns(sheet, rows, count);
    for (fc_index slot = 0; slot < s->k && (!slot || fc_proceed(s->job, worker));) {
        const fc_index medoids = fc_tile_read(sheet, s->medoids + slot, s->k - slot);
        for (fc_index r = 0; r < medoids; r++, slot++)
            fc_swaps()->offer(seats, count, slot, sheet->values + r * FC_TILE_STRIDE);
    }
}

static void reseat_some(void *context, fc_index task, int worker) {
    const reseating *work = context;
    const fc_seating *s = work->s;
    const fc_index *rows = work->rows + task * FC_TILE;
    const fc_index count = fc_length(fc_chunk(task, FC_TILE, work->count));
    double first[FC_TILE], second[FC_TILE];
    fc_index nearest[FC_TILE] = {0}, runner_up[FC_TILE] = {0};
    const fc_seats seats = {first, second, nearest, runner_up};
    unseat(seats, FC_TILE);
    if (s->square)
        offer_from_square(s, &seats, rows, count);
    else
        offer_from_sheets(s, &seats, rows, count, worker);
    for (fc_index c = 0; c < count; c++) {
        s->seats.first[rows[c]] = first[c], s->seats.second[rows[c]] = second[c];
        s->seats.nearest[rows[c]] = nearest[c], s->seats.runner_up[rows[c]] = runner_up[c];
    }
}

// Compares rows with every medoid: those that relied on `slot`, or all if that is FC_NONE.
static void reseat(fc_seating *s, fc_index slot) {
    if (s->square && (s->k <= FEW_MEDOIDS || slot == FC_NONE)) {
        unseat(s->seats, s->n);
        for (fc_index m = 0; m < s->k; m++)
            fc_swaps()->offer(&s->seats, s->n, m, distances_from(s, s->medoids[m], NULL));
        return;
    }
    const fc_seats was = s->before;
    fc_index count = 0, *rows = s->moved;
    for (fc_index i = 0, n = s->n; i < n; i++) {
        rows[count] = i;
        count += (slot == FC_NONE) | (was.nearest[i] == slot) | (was.runner_up[i] == slot);
    }
    fc_parallel(s->job, s->workers, fc_chunks(count, FC_TILE), reseat_some,
                &(reseating){s, rows, count});
}

// Brings the totals up to date, and lists the rows whose terms have changed. While medoids are
// only being added, nothing depends on the second distances.
static void take_stock(fc_seating *s, bool swapping) {
    const fc_seats was = s->before, is = s->seats;
    fc_index count = 0, *moved = s->moved;
    double loss = 0, reach = 0;
    for (fc_index i = 0, n = s->n; i < n; i++) {
        loss += is.first[i], reach += is.second[i];
        moved[count] = i;
        count += islessgreater(is.first[i], was.first[i]) |
                 (swapping & (islessgreater(is.second[i], was.second[i]) |
                              (is.nearest[i] != was.nearest[i])));
    }
    s->loss = loss, s->reach = reach, s->n_moved = count;
}

void fc_seat_everyone(fc_seating *s, fc_index k) {
    s->k = k;
    for (fc_index slot = 0; slot < k; slot++)
        s->is_medoid[s->medoids[slot]] = true;
    reseat(s, FC_NONE);
    take_stock(s, false);
}

fc_move fc_quote(const fc_seating *s, int worker, fc_index row, bool swapping) {
    const fc_index padded = fc_round_up(s->n, FC_SEAT_GROUP);
    double *extras = s->scratch + worker * s->scratch_size, *removal = extras + padded;
    double added = fc_swaps()->price(&s->seats, s->n, distances_from(s, row, extras), extras);
    if (!swapping)
        return (fc_move){row, s->k, added};

    memset(removal, 0, (size_t)(STRANDS * s->k) * sizeof *removal);
    for (fc_index i = 0; i < padded; i += STRANDS)
        for (int strand = 0; strand < STRANDS; strand++)
            removal[s->seats.nearest[i + strand] * STRANDS + strand] += extras[i + strand];
    fc_index best = 0;
    for (fc_index slot = 0; slot < s->k; slot++) {
        const double *sums = removal + slot * STRANDS;
        removal[slot] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        best = removal[slot] < removal[best] ? slot : best;
    }
    double tied = (added + removal[best]) * (1 + s->rounding);
    for (fc_index slot = 0; slot < s->k; slot++)
        if (added + removal[slot] <= tied && s->medoids[slot] < s->medoids[best])
            best = slot;
    return (fc_move){row, best, added + removal[best]};
}

void fc_make_move(fc_seating *s, fc_move move) {
    const bool swapping = move.slot < s->k;
    if (swapping)
        s->is_medoid[s->medoids[move.slot]] = false;
    s->k += !swapping;
    s->medoids[move.slot] = move.row, s->is_medoid[move.row] = true;

    memcpy(s->before.first, s->seats.first, (size_t)s->n * sizeof(double));
    memcpy(s->before.second, s->seats.second, (size_t)s->n * sizeof(double));
    memcpy(s->before.nearest, s->seats.nearest, (size_t)s->n * sizeof(fc_index));
    memcpy(s->before.runner_up, s->seats.runner_up, (size_t)s->n * sizeof(fc_index));
    fc_swaps()->offer(&s->seats, s->n, move.slot, distances_from(s, move.row, s->scratch));
    if (swapping)
        reseat(s, move.slot);
    take_stock(s, swapping);
}
