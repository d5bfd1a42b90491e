#include "medoids/swap_costs.h"

#include "base/threads.h"
#include "distance/scan.h"

// As a share of the loss. With larger errors, the estimates would rule out too little.
static const double MAX_ERROR = 1e-6;

typedef struct fc_invalid_distances {
    fc_index not_finite; // the least of place * n + row, by a candidate's place in the list
    bool negative;
} invalid_distances;

fc_swap_costs fc_swap_costs_new(fc_clustering *clustering, fc_move_kind kind,
                                const fc_index *candidates, fc_index n_candidates,
                                fc_index max_sums) {
    fc_job *job = clustering->job;
    const fc_index slots = kind == FC_SWAP_MEDOID ? clustering->k : 0;
    const fc_index capacity =
        fc_round_up(fc_clamp(max_sums / (1 + slots), 1, n_candidates), FC_TILE);
    return (fc_swap_costs){
        .clustering = clustering,
        .candidates = candidates,
        .n_candidates = n_candidates,
        .slots = slots,
        .capacity = capacity,
        .tables = FC_NEW(job, double, capacity * (1 + slots)),
        .estimates = FC_NEW(job, double, fc_round_up(n_candidates, FC_TILE)),
        .invalid = FC_NEW(job, invalid_distances, clustering->workers),
    };
}

static void note_invalid(invalid_distances *invalid, const fc_swap_terms *terms, fc_index first,
                         fc_index n) {
    for (fc_index r = 0; r < terms->n_rows; r++)
        for (fc_index c = 0; c < terms->n_candidates; c++) {
            const double distance = terms->tile[r * FC_TILE_STRIDE + c];
            const fc_index pair = (first + c) * n + terms->rows[r];
            invalid->negative |= distance < 0;
            if (!isfinite(distance))
                invalid->not_finite = fc_min(pair, invalid->not_finite);
        }
}

static void report_invalid(fc_swap_costs *costs) {
    const fc_clustering *c = costs->clustering;
    fc_index pair = INT64_MAX;
    bool negative = false;
    for (int w = 0; w < c->workers; w++) {
        pair = fc_min(costs->invalid[w].not_finite, pair);
        negative |= costs->invalid[w].negative;
    }
    if (pair != INT64_MAX) {
        const fc_index candidate = costs->candidates[pair / c->n], row = pair % c->n;
        c->job->culprits[0] = fc_min(candidate, row);
        c->job->culprits[1] = fc_max(candidate, row);
        fc_fail(c->job, FC_NOT_FINITE);
    } else if (negative && !costs->negatives_are_rounding) {
        fc_validate_among(c->job, c->source, costs->candidates, costs->n_candidates,
                          FC_ONE_LISTED);
        costs->negatives_are_rounding = true;
    }
}

// One pass over some rows, for the window's candidates from `first` on.
typedef struct {
    fc_swap_costs *costs;
    fc_index first;
    const fc_index *rows;
    fc_index n_rows;
    bool is_update; // the tables hold these rows' previous terms, which must be subtracted
} pass;

static void fill_table(void *context, fc_index task, int worker) {
    const pass *p = context;
    const fc_swap_costs *costs = p->costs;
    const fc_clustering *c = costs->clustering;
    const fc_index first = p->first + task * FC_TILE;
    const fc_index lines = 1 + costs->slots;
    double *table = costs->tables + (first - costs->window.begin) * lines;
    if (!p->is_update)
        memset(table, 0, (size_t)(lines * FC_TILE) * sizeof *table);

    fc_tile *tile = &c->tiles[worker];
    fc_swap_terms terms = {
        .tile = tile->values,
        .n_candidates = fc_min(FC_TILE, costs->window.end - first),
        .weights = c->weights,
        .cap = costs->cap,
        .removal = costs->slots > 0,
    };
    fc_tile_columns(tile, costs->candidates + first, terms.n_candidates);
    for (fc_index done = 0; done < p->n_rows; done += FC_TILE) {
        if (done > 0 && !fc_proceed(c->job, worker))
            return;
        terms.rows = p->rows + done;
        terms.n_rows = fc_tile_read(tile, terms.rows, p->n_rows - done);
        if (p->is_update)
            fc_swaps()->add_terms(&terms, &c->previous, -1, table);
        if (!fc_swaps()->add_terms(&terms, &c->current, 1, table))
            note_invalid(&costs->invalid[worker], &terms, first, c->n);
    }
    fc_swaps()->least_losses(table, costs->slots, costs->estimates + first);
    fc_advance(c->job, p->n_rows * terms.n_candidates);
}

static void run_pass(pass p) {
    const fc_clustering *c = p.costs->clustering;
    for (int w = 0; w < c->workers; w++)
        p.costs->invalid[w] = (invalid_distances){.not_finite = INT64_MAX};
    const fc_index n_tables = fc_chunks(p.costs->window.end - p.first, FC_TILE);
    if (fc_parallel(c->job, c->workers, n_tables, fill_table, &p))
        report_invalid(p.costs);
}

// The loss if every row had to go to its second medoid, which no sum of terms can exceed.
static double largest_sum(const fc_swap_costs *costs) {
    const fc_clustering *c = costs->clustering;
    if (costs->slots == 0)
        return c->loss;
    double sum = 0;
    for (fc_index i = 0; i < c->n; i++)
        sum +=
            fc_lesser((c->weights ? c->weights[i] : 1) * c->current.to_second[i], costs->cap);
    return sum;
}

void fc_swap_costs_compute(fc_swap_costs *costs, fc_range window) {
    const fc_clustering *c = costs->clustering;
    costs->window = window;
    // A swap in which one row costs more than today's whole loss cannot help, however much more
    // that is. Uncapped, the term of one far outlier would swamp every sum with its rounding.
    costs->cap = 2 * c->loss;
    costs->magnitude = largest_sum(costs);
    costs->error = 0;
    run_pass((pass){costs, window.begin, c->all_rows.ids, c->n, .is_update = false});
}

void fc_swap_costs_update(fc_swap_costs *costs, fc_index first) {
    const fc_clustering *c = costs->clustering;
    if (c->n_changed == 0)
        return;
    first -= first % FC_TILE;

    // Part-way through an update, a sum holds old terms of some rows and new terms of others.
    // The first update also takes on the error of the n additions that made the sum, which is
    // no longer small beside the sum if that shrinks.
    const double magnitude = largest_sum(costs);
    const double additions = 2 * (double)c->n_changed + (costs->error > 0 ? 2 : (double)c->n);
    costs->error += 2 * additions * DBL_EPSILON * (costs->magnitude + magnitude);
    costs->magnitude = magnitude;

    fc_expect(c->job, c->n_changed * (costs->window.end - first));
    if (costs->error < MAX_ERROR * c->loss)
        run_pass((pass){costs, first, c->changed, c->n_changed, .is_update = true});
    else
        fc_swap_costs_compute(costs, (fc_range){first, costs->window.end});
}
