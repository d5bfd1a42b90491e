// k-medoids by PAM (Kaufman and Rousseeuw 1990) and FasterPAM (Schubert and Rousseeuw 2021).
//
// PAM's BUILD adds the medoid that lowers the loss most, until there are k. Its SWAP then makes
// the best swap until none helps. FasterPAM goes round the candidates, and makes each one's
// best swap at once. Both read every distance a few times, and then n distances for each row
// whose nearest medoids a move changes.
//
// Losses within rounding of each other are tied. As in R, the last row wins a tie to be added,
// and the first wins a tie to be swapped in or out.
#include "medoids/pam.h"

#include "base/threads.h"
#include "medoids/swap_costs.h"

typedef struct {
    const fc_clustering *clustering;
    fc_move_kind kind;
    fc_medoid_move *moves; // with room for every candidate
    fc_index count;
} contenders;

// Lists the candidates whose estimates leave them a chance of being the best, or tied with it.
static void list_contenders(contenders *list, const fc_swap_costs *costs,
                            fc_index n_candidates) {
    const fc_clustering *c = list->clustering;
    double upper_bound = list->kind == FC_SWAP_MEDOID ? fc_loss_to_beat(c) : INFINITY;
    for (fc_index at = 0; at < n_candidates; at++)
        if (!c->is_medoid[costs->candidates[at]])
            upper_bound = fc_lesser(fc_loss_at_most(costs, at), upper_bound);

    list->count = 0;
    for (fc_index at = 0; at < n_candidates; at++) {
        if (c->is_medoid[costs->candidates[at]] || fc_loss_at_least(costs, at) > upper_bound)
            continue;
        if (c->loss == 0) // all are tied, so only the last matters
            list->count = 0;
        list->moves[list->count++].row = costs->candidates[at];
    }
}

static void evaluate_contender(void *context, fc_index task, int worker) {
    const contenders *list = context;
    fc_medoid_move *move = &list->moves[task];
    *move = fc_evaluate_move(list->clustering, worker, move->row, list->kind);
}

// The row of the result is FC_NONE if no swap helps.
static fc_medoid_move best_contender(contenders *list) {
    const fc_clustering *c = list->clustering;
    fc_medoid_move best = {.row = FC_NONE};
    if (!fc_parallel(c->job, c->workers, list->count, evaluate_contender, list))
        return best;

    double tied = INFINITY;
    for (fc_index m = 0; m < list->count; m++)
        tied = fc_lesser(list->moves[m].loss * (1 + c->tolerance), tied);
    for (fc_index m = 0; m < list->count; m++) {
        const fc_medoid_move move = list->moves[m];
        if (move.loss <= tied && list->kind == FC_ADD_MEDOID)
            best = move;
        else if (move.loss <= tied && move.loss < fc_loss_to_beat(c))
            return move;
    }
    return best;
}

static void compute_every_window(fc_swap_costs *costs, fc_index n_candidates) {
    for (fc_index w = 0; w * costs->capacity < n_candidates; w++)
        if (!fc_failed(costs->clustering->job))
            fc_swap_costs_compute(costs, fc_chunk(w, costs->capacity, n_candidates));
}

// BUILD or SWAP, according to the kind of move.
static void make_best_moves(fc_clustering *c, fc_pam_options options, fc_move_kind kind) {
    const fc_index count = options.n_candidates;
    const void *mark = fc_mark(c->job);
    fc_swap_costs costs =
        fc_swap_costs_new(c, kind, options.candidates, count, options.max_sums);
    contenders list = {
        .clustering = c, .kind = kind, .moves = FC_NEW(c->job, fc_medoid_move, count)};
    compute_every_window(&costs, count);
    while (fc_proceed(c->job, 0)) {
        list_contenders(&list, &costs, count);
        const fc_medoid_move move = best_contender(&list);
        if (move.row == FC_NONE || !isfinite(move.loss))
            break;
        fc_make_move(c, move);
        if (kind == FC_ADD_MEDOID && c->k == options.k)
            break;
        if (costs.capacity >= count)
            fc_swap_costs_update(&costs, 0);
        else
            compute_every_window(&costs, count);
    }
    fc_release(c->job, mark);
}

// FasterPAM. Its window is just wide enough to occupy the workers, as every swap updates it.
static void swap_eagerly(fc_clustering *c, fc_pam_options options) {
    const fc_index count = options.n_candidates;
    const fc_index max_sums = c->workers * FC_TILE * (1 + c->k);
    fc_swap_costs costs =
        fc_swap_costs_new(c, FC_SWAP_MEDOID, options.candidates, count, max_sums);
    fc_index since_swap = 0;
    for (fc_index at = 0; since_swap < count && !fc_failed(c->job); at = (at + 1) % count) {
        const fc_index row = options.candidates[at];
        if (at % costs.capacity == 0)
            fc_swap_costs_compute(&costs, fc_chunk(at / costs.capacity, costs.capacity, count));
        since_swap++;
        if (fc_failed(c->job) || c->is_medoid[row] ||
            fc_loss_at_least(&costs, at) >= fc_loss_to_beat(c))
            continue;
        const fc_medoid_move move = fc_evaluate_move(c, 0, row, FC_SWAP_MEDOID);
        if (fc_proceed(c->job, 0) && move.loss < fc_loss_to_beat(c)) {
            fc_make_move(c, move);
            fc_swap_costs_update(&costs, at);
            since_swap = 0;
        }
    }
}

bool fc_pam(fc_job *job, const fc_source *source, fc_pam_options options, fc_index *medoids) {
    const fc_index n = source->n, k = options.k;
    const double one_pass = (double)n * (double)options.n_candidates * fc_source_cost(source);
    const int workers =
        (int)fc_min(fc_start_workers(job, one_pass), fc_chunks(options.n_candidates, FC_TILE));
    fc_clustering c = fc_clustering_new(job, source, options.weights, medoids, k, workers);
    if (fc_failed(job))
        return false;

    fc_expect(job, 3 * n * options.n_candidates);
    if (options.start) {
        memcpy(medoids, options.start, (size_t)k * sizeof *medoids);
        fc_clustering_start(&c, k);
        swap_eagerly(&c, options);
    } else {
        make_best_moves(&c, options, FC_ADD_MEDOID);
        if (c.k == k && k > 1 && c.loss > 0)
            make_best_moves(&c, options, FC_SWAP_MEDOID);
    }

    fc_index found = 0;
    for (fc_index i = 0; i < n; i++)
        if (c.is_medoid[i])
            medoids[found++] = i;
    return found == k;
}
