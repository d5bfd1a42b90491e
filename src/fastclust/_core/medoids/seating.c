#include "medoids/seating.h"

#include "base/team.h"

enum { RUN = 4 * FC_SHEET }; // rows in a task

static const fc_seat UNSEATED = {INFINITY, INFINITY, 0, 0};

fc_seating fc_seating_new(fc_job *job, const fc_source *source, fc_index n_candidates,
                          fc_index *medoids, fc_index capacity) {
    const fc_index n = source->n;
    int workers = fc_hire(job, (double)n * (double)n_candidates * fc_source_cost(source));
    workers = (int)fc_min(workers, fc_chunks(n_candidates, FC_SHEET));
    fc_seating s = {
        .job = job,
        .source = source,
        .n = n,
        .medoids = medoids,
        .is_medoid = FC_ZEROS(job, bool, n),
        .seats = FC_NEW(job, fc_seat, n),
        .loss = INFINITY,
        .reach = INFINITY,
        .rounding = 2 * (double)(n + 2) * DBL_EPSILON,
        .moved = FC_NEW(job, fc_index, n),
        .before = FC_NEW(job, fc_seat, n),
        .after = FC_NEW(job, fc_seat, n),
        .workers = workers,
        .sheets = fc_sheets_new(job, source, workers),
        .everyone = fc_block_new(job, source, n),
        .scratch_size = fc_round_up(n + capacity, 8),
    };
    s.scratch = FC_NEW(job, double, (workers * s.scratch_size));
    if (fc_failed(job))
        return s;
    fc_block_span(&s.everyone, (fc_range){0, n});
    for (fc_index i = 0; i < n; i++)
        s.seats[i] = UNSEATED;
    return s;
}

FC_INLINE void offer(fc_seat *seat, fc_index slot, double distance) {
    distance = distance < 0 ? 0 : distance;
    if (distance < seat->first)
        *seat = (fc_seat){distance, seat->first, slot, seat->nearest};
    else if (distance < seat->second)
        seat->second = distance, seat->runner_up = slot;
}

typedef struct {
    const fc_seating *s;
    const fc_index *rows;
    fc_index count;
} reseating;

static void reseat_run(void *context, fc_index task, int worker) {
    const reseating *work = context;
    const fc_seating *s = work->s;
    fc_sheet *sheet = &s->sheets[worker];
    fc_range run = fc_chunk(task, RUN, work->count);
    for (fc_index at = run.begin; at < run.end; at++)
        s->seats[work->rows[at]] = UNSEATED;
    for (fc_index slot = 0; slot < s->k && fc_proceed(s->job, worker); slot += FC_SHEET) {
        fc_sheet_columns(sheet, s->medoids + slot, s->k - slot);
        for (fc_index at = run.begin; at < run.end; at += FC_SHEET) {
            fc_index count = fc_sheet_read(sheet, work->rows + at, run.end - at);
            for (fc_index r = 0; r < count; r++) {
                fc_seat seat = s->seats[work->rows[at + r]];
                for (fc_index c = 0; c < sheet->columns.count; c++)
                    offer(&seat, slot + c, sheet->values[r * FC_SHEET_STRIDE + c]);
                s->seats[work->rows[at + r]] = seat;
            }
        }
    }
}

// Compares some rows with every medoid, and brings the totals up to date.
static void reseat(fc_seating *s, const fc_index *rows, fc_index count) {
    fc_parallel(s->job, s->workers, fc_chunks(count, RUN), reseat_run,
                &(reseating){s, rows, count});
    double loss = 0, reach = 0;
    for (fc_index i = 0; i < s->n; i++)
        loss += s->seats[i].first, reach += s->seats[i].second;
    s->loss = loss, s->reach = reach;
}

void fc_seat_everyone(fc_seating *s, fc_index k) {
    s->k = k;
    for (fc_index slot = 0; slot < k; slot++)
        s->is_medoid[s->medoids[slot]] = true;
    reseat(s, s->everyone.ids, s->n);
}

fc_move fc_quote(const fc_seating *s, int worker, fc_index row, bool swapping) {
    double *distances = s->scratch + worker * s->scratch_size, *removal = distances + s->n;
    fc_block_row(&s->everyone, row, distances);
    memset(removal, 0, (size_t)s->k * sizeof *removal);
    double added = 0;
    for (fc_index i = 0; i < s->n; i++) {
        double d = fc_greater(distances[i], 0), kept = fc_lesser(d, s->seats[i].first);
        added += kept;
        if (swapping)
            removal[s->seats[i].nearest] += fc_lesser(d, s->seats[i].second) - kept;
    }
    if (!swapping)
        return (fc_move){row, s->k, added};

    fc_index best = 0;
    for (fc_index slot = 1; slot < s->k; slot++)
        best = removal[slot] < removal[best] ? slot : best;
    double tied = (added + removal[best]) * (1 + s->rounding);
    for (fc_index slot = 0; slot < s->k; slot++)
        if (added + removal[slot] <= tied && s->medoids[slot] < s->medoids[best])
            best = slot;
    return (fc_move){row, best, added + removal[best]};
}

void fc_make_move(fc_seating *s, fc_move move) {
    bool swapping = move.slot < s->k;
    if (swapping)
        s->is_medoid[s->medoids[move.slot]] = false;
    s->k += !swapping;
    s->medoids[move.slot] = move.row, s->is_medoid[move.row] = true;

    double *distances = s->scratch;
    fc_block_row(&s->everyone, move.row, distances);
    memcpy(s->before, s->seats, (size_t)s->n * sizeof(fc_seat));
    fc_index orphans = 0;
    for (fc_index i = 0; i < s->n; i++) {
        fc_seat *seat = &s->seats[i];
        s->moved[orphans] = i;
        orphans += swapping & ((seat->nearest == move.slot) | (seat->runner_up == move.slot));
        offer(seat, move.slot, distances[i]);
    }
    reseat(s, s->moved, orphans);

    // While medoids are only being added, nothing depends on the second distances.
    fc_index count = 0;
    for (fc_index i = 0; i < s->n; i++) {
        fc_seat was = s->before[i], is = s->seats[i];
        s->moved[count] = i, s->before[count] = was, s->after[count] = is;
        count += (is.first != was.first) |
                 (swapping & ((is.second != was.second) | (is.nearest != was.nearest)));
    }
    s->n_moved = count;
}
