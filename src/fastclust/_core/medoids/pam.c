// k-medoids by PAM (Kaufman and Rousseeuw 1990) and FasterPAM (Schubert and Rousseeuw 2021).
//
// PAM adds the medoid that lowers the loss most until there are k, then makes the best swap
// until none helps. FasterPAM goes round the candidates and makes each one's best swap at once.
// Both read every distance a few times, and then n distances for each row that a move reseats.
//
// Losses within rounding of each other are tied. As in R, the last row wins a tie to be added,
// and the first wins a tie to be swapped in or out.
#include "medoids/pam.h"

#include "base/threads.h"
#include "medoids/ledger.h"

typedef struct {
    const fc_seating *seating;
    fc_move *moves;
    bool swapping;
} bidding;

static void quote_one(void *context, fc_index task, int worker) {
    const bidding *b = context;
    b->moves[task] = fc_quote(b->seating, worker, b->moves[task].row, b->swapping);
}

// A swap must gain more than rounding could, or the search might cycle.
static double loss_to_beat(const fc_seating *s) { return s->loss * (1 - s->rounding); }

// Its row is FC_NONE if no swap helps. `moves` has room for every candidate.
static fc_move best_move(const fc_ledger *ledger, fc_index n_candidates, fc_move *moves) {
    const fc_seating *s = ledger->seating;
    const bool swapping = ledger->slots > 0;
    double bar = swapping ? loss_to_beat(s) : INFINITY;
    for (fc_index c = 0; c < n_candidates; c++)
        if (!s->is_medoid[ledger->candidates[c]])
            bar = fc_lesser(fc_at_most(ledger, c), bar);

    fc_index count = 0;
    for (fc_index c = 0; c < n_candidates; c++)
        if (!s->is_medoid[ledger->candidates[c]] && fc_at_least(ledger, c) <= bar) {
            count = s->loss == 0 ? 0 : count; // all are tied
            moves[count++].row = ledger->candidates[c];
        }
    fc_move best = {.row = FC_NONE};
    if (!fc_parallel(s->job, s->workers, count, quote_one, &(bidding){s, moves, swapping}))
        return best;

    double tied = INFINITY;
    for (fc_index m = 0; m < count; m++)
        tied = fc_lesser(moves[m].loss * (1 + s->rounding), tied);
    for (fc_index m = 0; m < count; m++) {
        if (moves[m].loss <= tied && !swapping)
            best = moves[m];
        else if (moves[m].loss <= tied && moves[m].loss < loss_to_beat(s))
            return moves[m];
    }
    return best;
}

// Adds the best medoid until there are k or, given slots, makes the best swap while one helps.
static void make_best_moves(fc_seating *s, fc_pam_options options, fc_index slots) {
    const fc_index count = options.n_candidates;
    const void *mark = fc_mark(s->job);
    fc_index capacity = options.ledger_size / (1 + slots);
    fc_ledger ledger = fc_ledger_new(s, options.candidates, count, slots, capacity);
    fc_move *moves = FC_NEW(s->job, fc_move, count);
    for (bool kept = false; !fc_failed(s->job) && (slots || s->k < options.k);
         kept = ledger.capacity >= count) {
        if (kept)
            fc_ledger_follow(&ledger, 0);
        for (fc_index w = 0; !kept && w < fc_chunks(count, ledger.capacity); w++)
            fc_ledger_open(&ledger, fc_chunk(w, ledger.capacity, count));
        if (!fc_proceed(s->job, 0))
            break;
        fc_move move = best_move(&ledger, count, moves);
        if (move.row == FC_NONE || !isfinite(move.loss)) // overflows cannot be ranked
            break;
        fc_make_move(s, move);
    }
    fc_release(s->job, mark);
}

static void swap_eagerly(fc_seating *s, fc_pam_options options) {
    const fc_index count = options.n_candidates;
    fc_ledger ledger = fc_ledger_new(s, options.candidates, count, s->k, s->workers * FC_TILE);
    for (fc_index c = 0, idle = 0; idle < count && !fc_failed(s->job); c = (c + 1) % count) {
        if (c % ledger.capacity == 0)
            fc_ledger_open(&ledger, fc_chunk(c / ledger.capacity, ledger.capacity, count));
        idle++;
        if (fc_failed(s->job) || s->is_medoid[options.candidates[c]] ||
            fc_at_least(&ledger, c) >= loss_to_beat(s))
            continue;
        fc_move move = fc_quote(s, 0, options.candidates[c], true);
        if (fc_proceed(s->job, 0) && move.loss < loss_to_beat(s)) {
            fc_make_move(s, move);
            fc_ledger_follow(&ledger, c);
            idle = 0;
        }
    }
}

double fc_pam(fc_job *job, const fc_source *source, fc_pam_options options, fc_index *medoids,
              fc_index *labels) {
    const fc_index n = source->n, k = options.k;
    fc_seating s =
        fc_seating_new(job, source, options.candidates, options.n_candidates, medoids, k);
    if (fc_failed(job))
        return NAN;
    fc_expect(job, 3 * n * options.n_candidates);
    if (options.eager) {
        fc_seat_everyone(&s, k);
        swap_eagerly(&s, options);
    } else {
        make_best_moves(&s, options, 0);
        if (s.k < k)
            return INFINITY;
        if (k > 1 && s.loss > 0)
            make_best_moves(&s, options, k);
    }
    if (fc_failed(job))
        return NAN;

    for (fc_index i = 0, slot = 0; i < n; i++)
        if (s.is_medoid[i])
            medoids[slot++] = i;
    fc_seat_everyone(&s, k);
    for (fc_index i = 0; i < n; i++)
        labels[i] = s.seats.nearest[i];
    for (fc_index slot = 0; slot < k; slot++) // even if it is at 0 from another
        labels[medoids[slot]] = slot;
    return s.loss;
}
