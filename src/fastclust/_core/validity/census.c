// Sums of distances from each row to each cell, behind silhouettes (Rousseeuw 1987) and the
// other scores. O(n^2) time, with no stored matrix.
//
// Rows are cut into bands of FC_TILE, and each band has an account with a line for each cell.
// If all accounts fit in memory, a sheet is read once and serves two bands. Otherwise each
// worker fills one account at a time, and every distance is read twice. Either way a sum takes
// its terms in row order, so the bits are the same.
#include "validity/census.h"

#include "base/threads.h"
#include "distance/scan.h"
#include "distance/tile.h"
#include "kernels/sums.h"

typedef struct {
    _Alignas(64) double *flipped; // a strip of a sheet
    double *merged;               // an account whose lines are clusters
    bool met_negative;
} desk;

typedef struct {
    fc_job *job;
    fc_partitions parts;
    fc_census out;
    bool skip_nan;
    fc_index bands, lines;
    fc_index *cells;      // padded to whole bands
    fc_index *n_clusters; // by partition
    double *sizes;        // by partition, then cluster
    double *accounts;
    fc_tile *sheets;
    desk *desks;
    fc_index side, step; // bands along a square, and the diagonal of squares being read
} census;

static fc_range rows_of(const census *c, fc_index band) {
    return fc_chunk(band, FC_TILE, c->parts.n_rows);
}

static double *account_at(const census *c, fc_index place) {
    return c->accounts + place * c->lines * FC_TILE;
}

static void open_account(const census *c, double *account) {
    memset(account, 0, (size_t)(c->lines * FC_TILE) * sizeof *account);
    for (int column = 0; c->out.extremes && column < FC_TILE; column++)
        account[(c->parts.n_cells + FC_NEAREST_STRANGER) * FC_TILE + column] = INFINITY;
}

// Enters the distances from some rows in the account of band `to`.
static void enter(const census *c, int worker, const double *sheet, fc_range from, fc_index to,
                  double *account) {
    const fc_index count = fc_length(from), *cells = c->cells + from.begin;
    c->desks[worker].met_negative |= fc_sums()->add(sheet, count, cells, c->skip_nan, account);
    if (c->out.extremes)
        fc_sums()->stretch(sheet, count, cells, c->cells + to * FC_TILE,
                           account + c->parts.n_cells * FC_TILE);
}

static void enter_flipped(const census *c, int worker, const double *sheet, fc_range from,
                          fc_index to) {
    double *flipped = c->desks[worker].flipped;
    for (fc_index first = from.begin; first < from.end; first += FC_STRIP) {
        fc_sums()->flip(sheet + (first - from.begin), flipped);
        enter(c, worker, flipped, (fc_range){first, fc_min(first + FC_STRIP, from.end)}, to,
              account_at(c, to));
    }
}

static void conclude_partition(const census *c, fc_index p, fc_range rows,
                               const double *account, double *merged) {
    const fc_index *clusters = c->parts.clusters + p * c->parts.n_cells, k = c->n_clusters[p];
    memset(merged, 0, (size_t)(k * FC_TILE) * sizeof *merged);
    for (fc_index cell = 0; cell < c->parts.n_cells; cell++)
        for (int column = 0; column < FC_TILE; column++)
            merged[clusters[cell] * FC_TILE + column] += account[cell * FC_TILE + column];

    fc_index own[FC_TILE];
    double between[FC_TILE] = {0}, neighbour[FC_TILE];
    for (int column = 0; column < FC_TILE; column++)
        own[column] = clusters[c->cells[rows.begin + column]], neighbour[column] = INFINITY;
    for (fc_index cluster = 0; cluster < k; cluster++) {
        const double *sums = merged + cluster * FC_TILE;
        const double size = c->sizes[p * c->parts.n_cells + cluster];
        for (int column = 0; column < FC_TILE; column++)
            if (own[column] != cluster) {
                between[column] += sums[column];
                neighbour[column] = fc_lesser(sums[column] / size, neighbour[column]);
            }
    }
    for (fc_index column = 0; column < fc_length(rows); column++) {
        fc_index at = p * c->parts.n_rows + rows.begin + column;
        c->out.within[at] = merged[own[column] * FC_TILE + column];
        c->out.between[at] = between[column], c->out.neighbour[at] = neighbour[column];
    }
}

static void close_account(const census *c, int worker, fc_index band, const double *account) {
    fc_range rows = rows_of(c, band);
    for (fc_index p = 0; p < c->parts.count && fc_proceed(c->job, worker); p++)
        conclude_partition(c, p, rows, account, c->desks[worker].merged);
    for (fc_index line = 0; c->out.extremes && line < FC_EXTREMES; line++)
        memcpy(c->out.extremes + line * c->parts.n_rows + rows.begin,
               account + (c->parts.n_cells + line) * FC_TILE,
               (size_t)fc_length(rows) * sizeof *account);
}

// Reads some bands against one. If `both_ways`, they take its distances in turn.
static void read_bands(const census *c, int worker, fc_range bands, fc_index band,
                       double *account, bool both_ways) {
    fc_tile *sheet = &c->sheets[worker];
    const fc_index *ids = c->parts.rows, end = rows_of(c, bands.end - 1).end;
    fc_tile_columns(sheet, ids + band * FC_TILE, fc_length(rows_of(c, band)));
    for (fc_index other = bands.begin; other < bands.end; other++) {
        if (other % 8 == 0 && !fc_proceed(c->job, worker))
            return;
        fc_tile_read(sheet, ids + other * FC_TILE, end - other * FC_TILE);
        enter(c, worker, sheet->values, rows_of(c, other), band, account);
        if (both_ways && other != band)
            enter_flipped(c, worker, sheet->values, rows_of(c, band), other);
    }
    fc_advance(c->job, fc_length(bands));
}

static void count_band(void *context, fc_index band, int worker) {
    const census *c = context;
    open_account(c, account_at(c, worker));
    read_bands(c, worker, (fc_range){0, c->bands}, band, account_at(c, worker), false);
    close_account(c, worker, band, account_at(c, worker));
}

// Square (i, j), for i <= j, is read at step i + j. So no two squares of a step share a band,
// and every band meets the others in order.
static void count_square(void *context, fc_index task, int worker) {
    const census *c = context;
    const fc_index i = fc_max(0, c->step + 1 - fc_chunks(c->bands, c->side)) + task;
    fc_range down = fc_chunk(i, c->side, c->bands);
    fc_range across = fc_chunk(c->step - i, c->side, c->bands);
    for (fc_index band = across.begin; band < across.end; band++) {
        if (i == 0)
            open_account(c, account_at(c, band));
        read_bands(c, worker, (fc_range){down.begin, fc_min(down.end, band + 1)}, band,
                   account_at(c, band), true);
    }
    for (fc_index band = down.begin; across.end == c->bands && band < down.end; band++)
        close_account(c, worker, band, account_at(c, band));
}

static void count_in_waves(census *c, int workers) {
    c->side = fc_clamp(c->bands / (16 * workers), 1, 16);
    const fc_index squares = fc_chunks(c->bands, c->side);
    for (c->step = 0; c->step < 2 * squares - 1 && fc_proceed(c->job, 0); c->step++)
        fc_parallel(c->job, workers, c->step / 2 + 1 - fc_max(0, c->step + 1 - squares),
                    count_square, c);
}

static void measure_clusters(census *c) {
    const fc_partitions parts = c->parts;
    memcpy(c->cells, parts.cells, (size_t)parts.n_rows * sizeof *c->cells);
    for (fc_index p = 0; p < parts.count; p++)
        for (fc_index i = 0; i < parts.n_rows; i++) {
            fc_index cluster = parts.clusters[p * parts.n_cells + parts.cells[i]];
            c->sizes[p * parts.n_cells + cluster]++;
            c->n_clusters[p] = fc_max(c->n_clusters[p], cluster + 1);
        }
}

// A sum that is not finite leads to the pair at fault; if there is none, the sum overflowed.
static void blame_bad_sums(const census *c) {
    const fc_index *ids = c->parts.rows, n = c->parts.n_rows;
    for (fc_index i = 0; i < n && !fc_failed(c->job); i++) {
        if (isfinite(c->out.within[i] + c->out.between[i]))
            continue;
        fc_index partner = i;
        fc_tile_columns(c->sheets, ids + i, 1);
        for (fc_index j = 0; j < n && partner == i; j++) {
            fc_tile_read(c->sheets, ids + j, 1);
            double d = c->sheets->values[0];
            partner = isfinite(d) || (c->skip_nan && isnan(d)) ? i : j;
        }
        c->job->culprits[0] = ids[i], c->job->culprits[1] = ids[partner];
        fc_fail(c->job, FC_NOT_FINITE);
    }
}

void fc_take_census(fc_job *job, const fc_source *source, fc_partitions partitions,
                    fc_census_options options, fc_census out) {
    const fc_index bands = fc_chunks(partitions.n_rows, FC_TILE);
    const fc_index lines = partitions.n_cells + (out.extremes ? FC_EXTREMES : 0);
    const bool read_once = bands * FC_TILE <= options.table_size / lines;
    int workers =
        fc_start_workers(job, (double)fc_pairs(partitions.n_rows) * fc_source_cost(source));
    workers = (int)fc_min(workers, bands);
    census c = {
        .job = job,
        .parts = partitions,
        .out = out,
        .skip_nan = options.skip_nan,
        .bands = bands,
        .lines = lines,
        .cells = FC_ZEROS(job, fc_index, bands * FC_TILE),
        .n_clusters = FC_ZEROS(job, fc_index, partitions.count),
        .sizes = FC_ZEROS(job, double, (partitions.count * partitions.n_cells)),
        .accounts = FC_NEW(job, double, (read_once ? bands : workers) * lines * FC_TILE),
        .sheets = fc_tiles_new(job, source, workers),
        .desks = FC_NEW(job, desk, workers),
    };
    for (int w = 0; w < workers && !fc_failed(job); w++)
        c.desks[w] = (desk){.flipped = FC_NEW(job, double, (FC_STRIP * FC_TILE_STRIDE)),
                            .merged = FC_NEW(job, double, (partitions.n_cells * FC_TILE))};
    if (fc_failed(job))
        return;
    measure_clusters(&c);

    fc_expect(job, read_once ? fc_pairs(bands + 1) : bands * bands);
    if (read_once)
        count_in_waves(&c, workers);
    else
        fc_parallel(job, workers, bands, count_band, &c);
    blame_bad_sums(&c);

    bool met_negative = false;
    for (int w = 0; w < workers; w++)
        met_negative |= c.desks[w].met_negative;
    if (met_negative && !options.allow_negative)
        fc_validate(job, source, true, NULL);
}
