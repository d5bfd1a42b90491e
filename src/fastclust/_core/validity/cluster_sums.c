// Sums of distances from each row to each cluster, behind silhouettes (Rousseeuw 1987) and the
// other scores. O(n^2) time, with no stored matrix.
//
// Rows are cut into blocks of FC_TILE. A block's table has a column for each of its rows, and a
// line of sums for each group. If all tables fit in memory, the tile between two blocks is read
// once and added to both. Otherwise each worker fills one table at a time, and every tile is
// read twice. Either way a sum takes its terms in row order, so the bits are the same.
#include "validity/cluster_sums.h"

#include "base/threads.h"
#include "distance/scan.h"
#include "distance/tile.h"
#include "kernels/sums.h"

typedef struct {
    _Alignas(64) double *transposed; // FC_TRANSPOSED rows of a tile
    double *by_cluster;              // a table whose lines are one partition's clusters
    double unpolled;
    bool saw_negative;
} worker_state;

typedef struct {
    fc_job *job;
    fc_grouping grouping; // with its groups padded to whole blocks
    fc_sum_rules rules;
    fc_cluster_sums out;

    fc_index n_partitions;
    const fc_index *clusters; // by partition, then group
    fc_index *n_clusters;     // by partition
    double *sizes;            // by partition, then cluster

    fc_index n_blocks;
    fc_index lines; // of a table: the groups, and then any extremes
    double *tables; // one a block, or one a worker
    fc_tile *tiles;
    double tile_cost; // nanoseconds
    worker_state *workers;
} summation;

static fc_range rows_of(const summation *s, fc_index block) {
    return fc_chunk(block, FC_TILE, s->grouping.n_rows);
}

static double *table_at(const summation *s, fc_index place) {
    return s->tables + place * s->lines * FC_TILE;
}

static double *extremes_in(const summation *s, double *table) {
    return table + s->grouping.n_groups * FC_TILE;
}

static void clear_table(const summation *s, double *table) {
    memset(table, 0, (size_t)(s->lines * FC_TILE) * sizeof *table);
    for (int column = 0; s->out.extremes && column < FC_TILE; column++)
        extremes_in(s, table)[FC_MIN_BETWEEN * FC_TILE + column] = INFINITY;
}

// Adds the distances from `rows` to the table of `block`, whose rows are the tile's columns.
static void add_tile(const summation *s, int worker, const double *tile, fc_range rows,
                     fc_index block, double *table) {
    const fc_index *groups = s->grouping.groups;
    if (fc_sums()->add(tile, fc_length(rows), groups + rows.begin, s->rules, table))
        s->workers[worker].saw_negative = true;
    if (s->out.extremes)
        fc_sums()->update_extremes(tile, fc_length(rows), groups + rows.begin,
                                   groups + block * FC_TILE, extremes_in(s, table));
}

// The same for a tile that has `rows` as its columns, and the block as its rows.
static void add_transposed_tile(const summation *s, int worker, const double *tile,
                                fc_range rows, fc_index block) {
    double *transposed = s->workers[worker].transposed;
    for (fc_index first = rows.begin; first < rows.end; first += FC_TRANSPOSED) {
        const fc_range part = {first, fc_min(first + FC_TRANSPOSED, rows.end)};
        fc_sums()->transpose_columns(tile + (first - rows.begin), transposed);
        add_tile(s, worker, transposed, part, block, table_at(s, block));
    }
}

typedef enum { ONE_TABLE, BOTH_TABLES } tile_use;

// Reads the tiles between `block` and each of the `others`.
static void read_tiles(const summation *s, int worker, fc_range others, fc_index block,
                       double *table, tile_use use) {
    fc_tile *tile = &s->tiles[worker];
    const fc_index *ids = s->grouping.rows;
    const fc_index end = rows_of(s, others.end - 1).end;
    fc_tile_columns(tile, ids + block * FC_TILE, fc_length(rows_of(s, block)));
    for (fc_index other = others.begin; other < others.end; other++) {
        if (!fc_proceed_after(s->job, worker, s->tile_cost, &s->workers[worker].unpolled))
            return;
        fc_tile_read(tile, ids + other * FC_TILE, end - other * FC_TILE);
        add_tile(s, worker, tile->values, rows_of(s, other), block, table);
        if (use == BOTH_TABLES && other != block)
            add_transposed_tile(s, worker, tile->values, rows_of(s, block), other);
    }
    fc_advance(s->job, fc_length(others));
}

// Turns the finished table of some rows into their results under partition p.
static void write_partition(const summation *s, fc_index p, fc_range rows, const double *table,
                            double *by_cluster) {
    const fc_index n_groups = s->grouping.n_groups, k = s->n_clusters[p];
    const fc_index *clusters = s->clusters + p * n_groups;
    memset(by_cluster, 0, (size_t)(k * FC_TILE) * sizeof *by_cluster);
    for (fc_index group = 0; group < n_groups; group++)
        for (int column = 0; column < FC_TILE; column++)
            by_cluster[clusters[group] * FC_TILE + column] += table[group * FC_TILE + column];

    fc_index own[FC_TILE];
    double between[FC_TILE], neighbour[FC_TILE];
    for (int column = 0; column < FC_TILE; column++) {
        own[column] = clusters[s->grouping.groups[rows.begin + column]];
        between[column] = 0;
        neighbour[column] = INFINITY;
    }
    for (fc_index cluster = 0; cluster < k; cluster++) {
        const double *sums = by_cluster + cluster * FC_TILE;
        const double size = s->sizes[p * n_groups + cluster];
        for (int column = 0; column < FC_TILE; column++)
            if (own[column] != cluster) {
                between[column] += sums[column];
                neighbour[column] = fc_lesser(sums[column] / size, neighbour[column]);
            }
    }
    for (fc_index column = 0; column < fc_length(rows); column++) {
        const fc_index at = p * s->grouping.n_rows + rows.begin + column;
        s->out.within[at] = by_cluster[own[column] * FC_TILE + column];
        s->out.between[at] = between[column];
        s->out.neighbour[at] = neighbour[column];
    }
}

static void write_results(const summation *s, int worker, fc_index block, double *table) {
    const fc_range rows = rows_of(s, block);
    for (fc_index p = 0; p < s->n_partitions && fc_proceed(s->job, worker); p++)
        write_partition(s, p, rows, table, s->workers[worker].by_cluster);
    for (fc_index line = 0; s->out.extremes && line < FC_EXTREMES; line++)
        memcpy(s->out.extremes + line * s->grouping.n_rows + rows.begin,
               extremes_in(s, table) + line * FC_TILE, (size_t)fc_length(rows) * sizeof *table);
}

static void sum_block(void *context, fc_index block, int worker) {
    const summation *s = context;
    double *table = table_at(s, worker);
    clear_table(s, table);
    read_tiles(s, worker, (fc_range){0, s->n_blocks}, block, table, ONE_TABLE);
    write_results(s, worker, block, table);
}

// To read each tile once, the upper triangle of tiles is cut into squares, and square (i, j) is
// read in step i + j. No two squares of such a wavefront share a block, so they need no locks,
// and every block meets the others in order.
typedef struct {
    const summation *summation;
    fc_index side; // of a square, in blocks
    fc_index step;
    fc_index first_i;
} wavefront;

static void sum_square(void *context, fc_index task, int worker) {
    const wavefront *front = context;
    const summation *s = front->summation;
    const fc_index i = front->first_i + task;
    const fc_range down = fc_chunk(i, front->side, s->n_blocks);
    const fc_range across = fc_chunk(front->step - i, front->side, s->n_blocks);
    for (fc_index block = across.begin; block < across.end; block++) {
        const fc_range others = {down.begin, fc_min(down.end, block + 1)};
        if (i == 0)
            clear_table(s, table_at(s, block));
        read_tiles(s, worker, others, block, table_at(s, block), BOTH_TABLES);
    }
    if (across.end == s->n_blocks)
        for (fc_index block = down.begin; block < down.end; block++)
            write_results(s, worker, block, table_at(s, block));
}

static void sum_by_wavefronts(const summation *s, int workers) {
    wavefront front = {s, .side = fc_clamp(s->n_blocks / (16 * workers), 1, 16)};
    const fc_index squares = fc_chunks(s->n_blocks, front.side);
    for (; front.step < 2 * squares - 1 && fc_proceed(s->job, 0); front.step++) {
        front.first_i = fc_max(0, front.step + 1 - squares);
        fc_parallel(s->job, workers, front.step / 2 + 1 - front.first_i, sum_square, &front);
    }
}

static void count_clusters(summation *s) {
    const fc_grouping g = s->grouping;
    for (fc_index p = 0; p < s->n_partitions; p++)
        for (fc_index i = 0; i < g.n_rows; i++) {
            const fc_index cluster = s->clusters[p * g.n_groups + g.groups[i]];
            s->sizes[p * g.n_groups + cluster]++;
            s->n_clusters[p] = fc_max(s->n_clusters[p], cluster + 1);
        }
}

// Fails the job for a point whose sums are not finite, and names the distance at fault. If
// there is none, a sum overflowed, and the point is named twice.
static void fail_at(fc_job *job, fc_tile *tile, fc_grouping grouping, fc_index point,
                    bool skip_nan) {
    job->culprits[0] = job->culprits[1] = point;
    fc_tile_columns(tile, &point, 1);
    for (fc_index j = 0; j < grouping.n_rows; j++) {
        fc_tile_read(tile, grouping.rows + j, 1);
        if (skip_nan ? isinf(tile->values[0]) : !isfinite(tile->values[0])) {
            job->culprits[1] = grouping.rows[j];
            break;
        }
    }
    fc_fail(job, FC_NOT_FINITE);
}

void fc_sum_by_cluster(fc_job *job, const fc_source *source, fc_partitions partitions,
                       fc_cluster_sums_options options, fc_cluster_sums out) {
    const fc_grouping given = partitions.grouping;
    const fc_index n_blocks = fc_chunks(given.n_rows, FC_TILE);
    const fc_index lines = given.n_groups + (out.extremes ? FC_EXTREMES : 0);
    const bool read_once = n_blocks * FC_TILE <= options.max_sums / lines;
    const double one_pass = (double)fc_pairs(given.n_rows) * fc_source_cost(source);
    const int workers = (int)fc_min(fc_start_workers(job, one_pass), n_blocks);
    fc_index *padded_groups = FC_ZEROS(job, fc_index, n_blocks * FC_TILE);
    summation s = {
        .job = job,
        .grouping = {given.n_rows, given.n_groups, given.rows, padded_groups},
        .rules = {.skip_nan = options.skip_nan, .allow_negative = options.allow_negative},
        .out = out,
        .n_partitions = partitions.count,
        .clusters = partitions.clusters,
        .n_clusters = FC_ZEROS(job, fc_index, partitions.count),
        .sizes = FC_ZEROS(job, double, (partitions.count * given.n_groups)),
        .n_blocks = n_blocks,
        .lines = lines,
        .tables = FC_NEW(job, double, (read_once ? n_blocks : workers) * lines * FC_TILE),
        .tiles = fc_tiles_new(job, source, workers),
        .tile_cost = FC_TILE * FC_TILE * fc_source_cost(source),
        .workers = FC_ZEROS(job, worker_state, workers),
    };
    for (int w = 0; w < workers && !fc_failed(job); w++) {
        s.workers[w].transposed = FC_NEW(job, double, (FC_TRANSPOSED * FC_TILE_STRIDE));
        s.workers[w].by_cluster = FC_NEW(job, double, (given.n_groups * FC_TILE));
    }
    if (fc_failed(job))
        return;
    memcpy(padded_groups, given.groups, (size_t)given.n_rows * sizeof *padded_groups);
    count_clusters(&s);

    fc_expect(job, read_once ? fc_pairs(n_blocks + 1) : n_blocks * n_blocks);
    if (read_once)
        sum_by_wavefronts(&s, workers);
    else
        fc_parallel(job, workers, n_blocks, sum_block, &s);

    for (fc_index i = 0; i < given.n_rows && !fc_failed(job); i++)
        if (!isfinite(out.within[i] + out.between[i]))
            fail_at(job, s.tiles, given, given.rows[i], options.skip_nan);
    bool saw_negative = false;
    for (int w = 0; w < workers; w++)
        saw_negative |= s.workers[w].saw_negative;
    if (saw_negative && !options.allow_negative) // an error, unless it is only rounding
        fc_validate_among(job, source, given.rows, given.n_rows, FC_BOTH_LISTED);
}

void fc_sum_by_group(fc_job *job, const fc_source *source, fc_grouping grouping,
                     const fc_index *queries, fc_index n_queries, double *out) {
    const fc_index k = grouping.n_groups;
    const fc_sum_rules rules = {.allow_negative = true};
    fc_tile *tile = fc_tiles_new(job, source, 1);
    double *table = FC_NEW(job, double, (k * FC_TILE));
    for (fc_index first = 0; first < n_queries && fc_proceed(job, 0); first += FC_TILE) {
        const fc_index count = fc_min(FC_TILE, n_queries - first);
        fc_tile_columns(tile, queries + first, count);
        memset(table, 0, (size_t)(k * FC_TILE) * sizeof *table);
        for (fc_index at = 0; at < grouping.n_rows && fc_proceed(job, 0); at += FC_TILE) {
            const fc_index read = fc_tile_read(tile, grouping.rows + at, grouping.n_rows - at);
            fc_sums()->add(tile->values, read, grouping.groups + at, rules, table);
        }
        for (fc_index q = 0; q < count; q++)
            for (fc_index group = 0; group < k; group++) {
                const double sum = table[group * FC_TILE + q];
                out[(first + q) * k + group] = sum;
                if (!isfinite(sum) && !fc_failed(job))
                    fail_at(job, tile, grouping, queries[first + q], false);
            }
    }
}
