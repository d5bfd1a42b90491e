// Centroids, and squared distances from them, in two passes over the rows. O(nd) time.
#include "validity/centroids.h"

#include "base/safe_scale.h"
#include "base/threads.h"

enum {
    PARTIAL_SUMS = 8,        // along a row, so that additions need not wait for each other
    MIN_COLUMNS = 256,       // that are worth a worker
    VALUES_A_BLOCK = 1 << 16 // between two looks at the job
};

typedef struct {
    fc_job *job;
    fc_rows rows;
    fc_clustered_rows partition;
    fc_labelled_centroids out;
    fc_index block_rows, block_columns;
    double *largest; // k by d: the largest difference from the origin
} centroid_pass;

static const double *origin_of(const centroid_pass *p, fc_index cluster) {
    return fc_row(&p->rows, p->partition.origins[cluster]);
}

static void add_differences(const centroid_pass *p, fc_range rows, fc_range columns) {
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const fc_index cluster = p->partition.clusters[i];
        if (cluster < 0)
            continue;
        const double *x = fc_row(&p->rows, i);
        const double *origin = origin_of(p, cluster);
        double *restrict sums = p->out.offsets + cluster * p->rows.d;
        double *restrict largest = p->largest + cluster * p->rows.d;
        for (fc_index j = columns.begin; j < columns.end; j++) {
            const double difference = x[j] - origin[j];
            sums[j] += difference;
            largest[j] = fc_greater(fabs(difference), largest[j]);
        }
    }
    fc_advance(p->job, fc_length(rows) * fc_length(columns));
}

// Workers share out the columns, so each sum takes its terms in row order.
static void sum_column_block(void *context, fc_index task, int worker) {
    const centroid_pass *p = context;
    const fc_range columns = fc_chunk(task, p->block_columns, p->rows.d);
    for (fc_index b = 0; b * p->block_rows < p->rows.n && fc_proceed(p->job, worker); b++)
        add_differences(p, fc_chunk(b, p->block_rows, p->rows.n), columns);
}

// Chooses a cluster's unit, and turns its sums into means in that unit.
static void finish_centroid(const centroid_pass *p, fc_index cluster) {
    const fc_index d = p->rows.d;
    double largest = 0;
    for (fc_index j = 0; j < d; j++)
        largest = fc_greater(p->largest[cluster * d + j], largest);
    const double unit = 1 / fc_safe_scale(largest);
    double *offset = p->out.offsets + cluster * d;
    for (fc_index j = 0; j < d; j++)
        offset[j] = offset[j] / unit / (double)p->partition.sizes[cluster];
    p->out.units[cluster] = unit;
}

static double squared_distance(const centroid_pass *p, const double *x, fc_index cluster) {
    const fc_index d = p->rows.d;
    const double *origin = origin_of(p, cluster);
    const double *offset = p->out.offsets + cluster * d;
    const double scale = 1 / p->out.units[cluster];
    double parts[PARTIAL_SUMS] = {0};
    fc_index j = 0;
    for (; j + PARTIAL_SUMS <= d; j += PARTIAL_SUMS)
        for (int part = 0; part < PARTIAL_SUMS; part++) {
            const double difference =
                (x[j + part] - origin[j + part]) * scale - offset[j + part];
            parts[part] += difference * difference;
        }
    double sum = 0;
    for (int part = 0; j > 0 && part < PARTIAL_SUMS; part++)
        sum += parts[part];
    for (; j < d; j++) {
        const double difference = (x[j] - origin[j]) * scale - offset[j];
        sum += difference * difference;
    }
    return sum;
}

static void square_row_block(void *context, fc_index task, int worker) {
    (void)worker;
    const centroid_pass *p = context;
    const fc_range rows = fc_chunk(task, p->block_rows, p->rows.n);
    for (fc_index i = rows.begin; i < rows.end; i++) {
        const fc_index cluster = p->partition.clusters[i];
        p->out.squares[i] = cluster < 0 ? 0 : squared_distance(p, fc_row(&p->rows, i), cluster);
    }
    fc_advance(p->job, fc_length(rows) * p->rows.d);
}

void fc_find_centroids(fc_job *job, const fc_rows *rows, fc_clustered_rows partition,
                       fc_labelled_centroids out) {
    const fc_index n = rows->n, d = rows->d;
    const int workers = fc_start_workers(job, (double)(n * d) / 2);
    centroid_pass p = {
        .job = job,
        .rows = *rows,
        .partition = partition,
        .out = out,
        .block_rows = 1 + VALUES_A_BLOCK / (d + 1),
        .block_columns = fc_max(fc_chunks(d, workers), MIN_COLUMNS),
        .largest = FC_ZEROS(job, double, (partition.k * d)),
    };
    memset(out.offsets, 0, (size_t)(partition.k * d) * sizeof *out.offsets);
    fc_expect(job, 2 * n * d);
    if (!fc_parallel(job, workers, fc_chunks(d, p.block_columns), sum_column_block, &p))
        return;
    for (fc_index cluster = 0; cluster < partition.k; cluster++)
        finish_centroid(&p, cluster);
    fc_parallel(job, workers, fc_chunks(n, p.block_rows), square_row_block, &p);
}
