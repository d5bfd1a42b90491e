#include "medoids/nearest.h"

#include "base/threads.h"

static void clear(fc_nearest_medoids found, fc_index n) {
    for (fc_index i = 0; i < n; i++)
        found.to_nearest[i] = found.to_second[i] = INFINITY;
}

fc_nearest_medoids fc_nearest_medoids_new(fc_job *job, fc_index n) {
    const fc_index padded = fc_round_up(n, FC_ROW_GROUP);
    const fc_nearest_medoids found = {
        .nearest = FC_ZEROS(job, fc_index, padded),
        .second = FC_ZEROS(job, fc_index, padded),
        .to_nearest = FC_ZEROS(job, double, padded),
        .to_second = FC_ZEROS(job, double, padded),
    };
    if (!fc_failed(job))
        clear(found, n);
    return found;
}

void fc_nearest_medoids_copy(fc_nearest_medoids to, fc_nearest_medoids from, fc_index n) {
    memcpy(to.nearest, from.nearest, (size_t)n * sizeof *to.nearest);
    memcpy(to.second, from.second, (size_t)n * sizeof *to.second);
    memcpy(to.to_nearest, from.to_nearest, (size_t)n * sizeof *to.to_nearest);
    memcpy(to.to_second, from.to_second, (size_t)n * sizeof *to.to_second);
}

typedef struct {
    fc_job *job;
    fc_medoid_search search;
    fc_nearest_medoids out;
} search_context;

// The block's rows are the tile's columns, so that each vector lane follows one row.
static void search_row_block(void *context, fc_index task, int worker) {
    const search_context *c = context;
    const fc_medoid_search *search = &c->search;
    const fc_range block = fc_chunk(task, FC_TILE, search->n_rows);
    const fc_index count = fc_length(block);
    fc_index rows[FC_TILE];
    for (fc_index r = 0; r < count; r++)
        rows[r] = search->rows ? search->rows[block.begin + r] : block.begin + r;
    fc_tile *tile = &search->tiles[worker];
    fc_tile_columns(tile, rows, count);

    fc_index nearest[FC_TILE] = {0}, second[FC_TILE] = {0};
    double to_nearest[FC_TILE], to_second[FC_TILE];
    const fc_nearest_medoids found = {nearest, second, to_nearest, to_second};
    clear(found, FC_TILE);
    for (fc_index first = 0; first < search->k; first += FC_TILE) {
        if (first > 0 && !fc_proceed(c->job, worker))
            return;
        const fc_index read = fc_tile_read(tile, search->medoids + first, search->k - first);
        for (fc_index m = 0; m < read; m++)
            fc_swaps()->add_medoid(&found, count, first + m, tile->values + m * FC_TILE_STRIDE);
    }
    for (fc_index r = 0; r < count; r++) {
        c->out.nearest[rows[r]] = nearest[r];
        c->out.second[rows[r]] = second[r];
        c->out.to_nearest[rows[r]] = to_nearest[r];
        c->out.to_second[rows[r]] = to_second[r];
    }
}

void fc_find_nearest_medoids(fc_job *job, fc_medoid_search search, fc_nearest_medoids out) {
    fc_parallel(job, search.workers, fc_chunks(search.n_rows, FC_TILE), search_row_block,
                &(search_context){job, search, out});
}

void fc_label_by_medoids(fc_job *job, const fc_source *source, const fc_index *medoids,
                         fc_index k, fc_index *labels, double *distances) {
    const fc_index n = source->n;
    fc_medoid_search search = {.medoids = medoids, .k = k, .n_rows = n};
    search.workers = fc_start_workers(job, (double)n * (double)k * fc_source_cost(source));
    search.tiles = fc_tiles_new(job, source, search.workers);
    const fc_nearest_medoids found = {
        .nearest = labels,
        .second = FC_NEW(job, fc_index, n),
        .to_nearest = distances,
        .to_second = FC_NEW(job, double, n),
    };
    fc_expect(job, n * k);
    fc_find_nearest_medoids(job, search, found);
    fc_advance(job, n * k);
    for (fc_index i = 0; i < n && !fc_failed(job); i++)
        if (!isfinite(distances[i])) {
            job->culprits[0] = fc_min(i, medoids[0]);
            job->culprits[1] = fc_max(i, medoids[0]);
            fc_fail(job, FC_NOT_FINITE);
        }
    for (fc_index slot = 0; slot < k; slot++)
        labels[medoids[slot]] = slot;
}
