#include "medoids/ledger.h"

#include "base/threads.h"
#include "distance/scan.h"

static const double TOLERABLE_DRIFT = 1e-6; // of the loss; beyond it, too little is ruled out

typedef struct fc_flaws {
    fc_best not_finite; // the candidate's row as the value, and the other as the index
    bool negative;
} fc_flaws;

fc_ledger fc_ledger_new(fc_seating *seating, const fc_index *candidates, fc_index n_candidates,
                        fc_index slots, fc_index capacity) {
    fc_job *job = seating->job;
    capacity = fc_round_up(fc_clamp(capacity, 1, n_candidates), FC_TILE);
    return (fc_ledger){
        .seating = seating,
        .candidates = candidates,
        .slots = slots,
        .capacity = capacity,
        .accounts = FC_NEW(job, double, capacity * (1 + slots)),
        .losses = FC_NEW(job, double, fc_round_up(n_candidates, FC_TILE)),
        .flaws = FC_NEW(job, fc_flaws, seating->workers),
    };
}

static void note_flaws(fc_flaws *flaws, fc_slab slab, const fc_index *columns) {
    for (fc_index r = 0; r < slab.count; r++)
        for (fc_index c = 0; c < slab.columns; c++) {
            double d = slab.values[slab.picks[r] * slab.stride + c];
            flaws->negative |= d < 0;
            if (!isfinite(d))
                flaws->not_finite =
                    fc_better((fc_best){(double)columns[c], slab.rows[r]}, flaws->not_finite);
        }
}

static void report_flaws(fc_ledger *ledger) {
    const fc_seating *s = ledger->seating;
    fc_flaws all = {FC_NO_BEST, false};
    for (int w = 0; w < s->workers; w++) {
        all.not_finite = fc_better(ledger->flaws[w].not_finite, all.not_finite);
        all.negative |= ledger->flaws[w].negative;
    }
    if (all.not_finite.index != FC_NONE) {
        s->job->culprits[0] = fc_min((fc_index)all.not_finite.value, all.not_finite.index);
        s->job->culprits[1] = fc_max((fc_index)all.not_finite.value, all.not_finite.index);
        fc_fail(s->job, FC_NOT_FINITE);
    } else if (all.negative && !ledger->negatives_pass) {
        fc_validate(s->job, s->source, true, NULL);
        ledger->negatives_pass = true;
    }
}

// Terms to enter in the accounts from `first` on, in place of `old` ones unless that is NULL.
typedef struct {
    const fc_ledger *ledger;
    fc_index first;
    const fc_index *rows;
    fc_index count;
    const fc_seats *old;
} entries;

static void post_account(void *context, fc_index task, int worker) {
    const entries *e = context;
    const fc_ledger *ledger = e->ledger;
    const fc_seating *s = ledger->seating;
    const fc_index first = e->first + task * FC_TILE, lines = 1 + ledger->slots;
    double *account = ledger->accounts + (first - ledger->window.begin) * lines;
    const fc_index columns = fc_min(FC_TILE, ledger->window.end - first);
    fc_tile *sheet = s->square ? NULL : &s->sheets[worker];
    if (sheet)
        fc_tile_columns(sheet, ledger->candidates + first, columns);
    if (!e->old)
        memset(account, 0, (size_t)(lines * FC_TILE) * sizeof *account);
    for (fc_index at = 0; at < e->count && (!sheet || fc_proceed(s->job, worker));) {
        const fc_index *rows = e->rows + at;
        fc_slab slab =
            sheet
                ? (fc_slab){sheet->values,
                            rows,
                            s->everyone.ids,
                            FC_TILE_STRIDE,
                            fc_tile_read(sheet, rows, e->count - at),
                            columns}
                : (fc_slab){s->by_candidate + first, rows, rows, s->stride, e->count, columns};
        if (e->old)
            fc_swaps()->post(&slab, e->old, -1, lines > 1, account);
        if (!fc_swaps()->post(&slab, &s->seats, 1, lines > 1, account))
            note_flaws(&ledger->flaws[worker], slab, ledger->candidates + first);
        at += slab.count;
    }
    fc_swaps()->lowest(account, ledger->slots, ledger->losses + first);
    fc_advance(s->job, e->count * columns);
}

static void post(fc_ledger *ledger, entries e) {
    const fc_seating *s = ledger->seating;
    const fc_index width = ledger->window.end - e.first;
    for (int w = 0; w < s->workers; w++)
        ledger->flaws[w] = (fc_flaws){FC_NO_BEST, false};
    if (fc_parallel(s->job, s->workers, fc_chunks(width, FC_TILE), post_account, &e))
        report_flaws(ledger);
}

static double largest_sum(const fc_ledger *ledger) {
    return ledger->slots ? ledger->seating->reach : ledger->seating->loss;
}

void fc_ledger_open(fc_ledger *ledger, fc_range window) {
    const fc_seating *s = ledger->seating;
    ledger->window = window, ledger->ceiling = largest_sum(ledger), ledger->drift = 0;
    post(ledger, (entries){ledger, window.begin, s->everyone.ids, s->n, NULL});
}

void fc_ledger_follow(fc_ledger *ledger, fc_index first) {
    const fc_seating *s = ledger->seating;
    if (s->n_moved == 0)
        return;
    first -= first % FC_TILE;

    // Part-way, a sum holds old terms of some rows and new terms of others.
    double additions = 2 * (double)s->n_moved + (ledger->drift ? 2 : (double)s->n);
    ledger->drift += 2 * additions * DBL_EPSILON * (ledger->ceiling + largest_sum(ledger));
    ledger->ceiling = largest_sum(ledger);
    fc_expect(s->job, s->n_moved * (ledger->window.end - first));
    if (ledger->drift < TOLERABLE_DRIFT * s->loss && (!s->square || 2 * s->n_moved < s->n))
        post(ledger, (entries){ledger, first, s->moved, s->n_moved, &s->before});
    else
        fc_ledger_open(ledger, (fc_range){first, ledger->window.end});
}
