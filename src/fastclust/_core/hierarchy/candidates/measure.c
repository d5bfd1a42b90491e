#include "hierarchy/candidates/measure.h"

#include "base/threads.h"

enum {
    DENSE_WIDTH = 256, // with TILE_ROWS, so that a tile stays in the first-level cache
    TILE_ROWS = 8,
    MIN_GROUP = 64, // points
};

static fc_index tile_stride(const fc_measurer *m) { return m->width + 8; }

fc_measurer *fc_measurers_new(const fc_forest *forest, int workers) {
    fc_job *job = forest->job;
    const fc_index max_width = fc_is_sparse(&forest->source->rows) ? FC_MAX_GROUP : DENSE_WIDTH;
    const fc_index width = fc_min(fc_block_width(forest->source), max_width);
    fc_measurer *measurers = FC_NEW(job, fc_measurer, workers);
    for (int w = 0; w < workers && !fc_failed(job); w++) {
        measurers[w] = (fc_measurer){.forest = forest,
                                     .worker = w,
                                     .width = width,
                                     .columns = fc_block_new(job, forest->source, width),
                                     .to_points = FC_NEW(job, double, width),
                                     .to_clusters = FC_NEW(job, double, width),
                                     .carried = FC_NEW(job, double, FC_MAX_GROUP)};
        measurers[w].tile = FC_NEW(job, double, tile_stride(&measurers[w]) * TILE_ROWS);
    }
    return measurers;
}

void fc_pack_points(const fc_forest *forest, fc_block *block, const fc_index *points,
                    fc_index count) {
    fc_rows_of(forest, points, count, block->ids);
    fc_block_pack(block, count);
}

static bool read_tile(fc_measurer *m, const fc_block *block, const fc_index *points,
                      fc_index count) {
    const fc_source *source = m->forest->source;
    fc_index list[TILE_ROWS];
    fc_rows_of(m->forest, points, count, list);
    const fc_rows rows = fc_rows_subset(&source->rows, list, count);
    fc_block_read_queries(block, &rows, (fc_range){0, count}, m->tile, tile_stride(m));
    const double nanoseconds = (double)(count * block->count) * fc_source_cost(source);
    return fc_proceed_after(m->forest->job, m->worker, nanoseconds, &m->unpolled);
}

void fc_measure_to_columns(fc_measurer *m, const fc_block *block, const fc_members *members,
                           fc_range rows, fc_distance_visitor *visit, void *context) {
    const fc_range columns = {0, block->count};
    const fc_range points = fc_points_of(members, rows);
    for (fc_index row = rows.begin; row < rows.end; row++) {
        const fc_range own = fc_points_of(members, (fc_range){row, row + 1});
        for (fc_index p = own.begin; p < own.end; p++) {
            const fc_index tile_row = (p - points.begin) % TILE_ROWS;
            if (tile_row == 0 &&
                !read_tile(m, block, members->points + p, fc_min(TILE_ROWS, points.end - p)))
                return;
            const double *distances = m->tile + tile_row * tile_stride(m);
            if (fc_length(own) > 1 || members->shares[p] != 1) {
                fc_lance_williams()->add_part(m->forest->method, distances, members->shares[p],
                                              columns.end, p == own.begin, m->to_points);
                distances = m->to_points;
            }
            if (p + 1 == own.end)
                visit(context, row, columns, distances);
        }
    }
}

// Turns distances to the columns' points into distances to their clusters.
typedef struct {
    fc_measurer *measurer;
    const fc_members *members;
    fc_index first_row;
    fc_range points;   // in the columns
    fc_range clusters; // that those points belong to, wholly or in part
    fc_distance_visitor *visit;
    void *context;
} reduction;

FC_INLINE fc_index reduce_by(fc_method method, const reduction *r, const double *to_points,
                             double *carried) {
    const fc_index *starts = r->members->starts;
    const double *shares = r->members->shares;
    double *out = r->measurer->to_clusters;
    double total = starts[r->clusters.begin] < r->points.begin ? *carried : fc_no_parts(method);
    fc_index p = r->points.begin;
    for (fc_index cluster = r->clusters.begin; cluster < r->clusters.end; cluster++) {
        for (const fc_index end = fc_min(starts[cluster + 1], r->points.end); p < end; p++)
            total = fc_add_part(method, total, *to_points++, shares[p]);
        *out++ = total;
        total = fc_no_parts(method);
    }
    *carried = out[-1];
    return starts[r->clusters.end] > r->points.end ? r->clusters.end - 1 : r->clusters.end;
}

static void reduce(void *context, fc_index row, fc_range columns, const double *to_points) {
    const reduction *r = context;
    const fc_range whole = fc_points_of(r->members, r->clusters);

    // A lone point's share is below 1 if the rest of its cluster is left to dense rows.
    const bool are_leaves =
        fc_length(whole) == fc_length(r->clusters) && r->members->shares[whole.begin] == 1;
    if (are_leaves) {
        r->visit(r->context, row, r->clusters, to_points);
        return;
    }
    double *carried = &r->measurer->carried[row - r->first_row];
    columns.begin = r->clusters.begin;
    columns.end = r->measurer->forest->method == FC_COMPLETE
                      ? reduce_by(FC_COMPLETE, r, to_points, carried)
                      : reduce_by(FC_AVERAGE, r, to_points, carried);
    if (fc_length(columns) > 0)
        r->visit(r->context, row, columns, r->measurer->to_clusters);
}

void fc_measure_between(fc_measurer *m, const fc_members *members, fc_range rows,
                        fc_range columns, fc_distance_visitor *visit, void *context) {
    const fc_range points = fc_points_of(members, columns);
    reduction r = {m,
                   members,
                   rows.begin,
                   .clusters = {columns.begin, columns.begin},
                   .visit = visit,
                   .context = context};
    for (fc_index first = points.begin; first < points.end; first += m->width) {
        r.points = (fc_range){first, fc_min(first + m->width, points.end)};
        while (members->starts[r.clusters.begin + 1] <= r.points.begin)
            r.clusters.begin++;
        while (members->starts[r.clusters.end] < r.points.end)
            r.clusters.end++;
        fc_pack_points(m->forest, &m->columns, members->points + first, fc_length(r.points));
        fc_measure_to_columns(m, &m->columns, members, rows, reduce, &r);
        if (fc_failed(m->forest->job))
            return;
    }
}

// A pass divides the clusters into groups of about equally many points.
typedef struct {
    fc_index count;
    fc_index *starts;
} groups;

static groups make_groups(fc_job *job, const fc_members *members, fc_range clusters) {
    const fc_index n_points = fc_length(fc_points_of(members, clusters));
    const fc_index size =
        fc_clamp(n_points / 128 / MIN_GROUP * MIN_GROUP, MIN_GROUP, FC_MAX_GROUP);
    groups g = {0, FC_NEW(job, fc_index, n_points / size + 2)};
    for (fc_index cluster = clusters.begin; g.starts && cluster < clusters.end; cluster++)
        if (g.count == 0 ||
            members->starts[cluster] - members->starts[g.starts[g.count - 1]] >= size)
            g.starts[g.count++] = cluster;
    if (g.starts)
        g.starts[g.count] = clusters.end;
    return g;
}

static fc_range group_at(groups g, fc_index k) {
    return (fc_range){g.starts[k], g.starts[k + 1]};
}

typedef struct {
    fc_measurer *measurers;
    const fc_members *members;
    groups chosen, others;
    fc_index round;
    fc_distance_visitor *visit;
    void *context;
} pass_state;

static void visit_later_columns(void *context, fc_index row, fc_range columns,
                                const double *distances) {
    const pass_state *p = context;
    const fc_index skip = fc_max(row + 1 - columns.begin, 0);
    if (skip < fc_length(columns))
        p->visit(p->context, row, (fc_range){columns.begin + skip, columns.end},
                 distances + skip);
}

static void count_work(const pass_state *p, fc_range rows, fc_range columns) {
    fc_advance(p->measurers->forest->job, fc_length(fc_points_of(p->members, rows)) *
                                              fc_length(fc_points_of(p->members, columns)));
}

// The chosen groups meet as in a round-robin tournament: i and j in round i + j, modulo their
// number. So no group has two meetings in a round, and the workers need no locks.
static void measure_meeting(void *context, fc_index group, int worker) {
    pass_state *p = context;
    const fc_index partner = (p->round + p->chosen.count - group) % p->chosen.count;
    if (partner < group)
        return;
    const fc_range rows = group_at(p->chosen, group);
    const fc_range columns = group_at(p->chosen, partner);
    fc_measure_between(&p->measurers[worker], p->members, rows, columns,
                       partner == group ? visit_later_columns : p->visit,
                       partner == group ? p : p->context);
    if (partner != group)
        count_work(p, rows, columns);
}

static void measure_against_others(void *context, fc_index group, int worker) {
    const pass_state *p = context;
    for (fc_index k = 0; k < p->others.count; k++) {
        fc_measure_between(&p->measurers[worker], p->members, group_at(p->others, k),
                           group_at(p->chosen, group), p->visit, p->context);
        if (fc_failed(p->measurers->forest->job))
            return;
        count_work(p, group_at(p->others, k), group_at(p->chosen, group));
    }
}

void fc_measure_pass(fc_measurer *measurers, int workers, const fc_members *members,
                     fc_pass pass, fc_distance_visitor *visit, void *context) {
    fc_job *job = measurers->forest->job;
    const void *mark = fc_mark(job);
    pass_state p = {.measurers = measurers,
                    .members = members,
                    .chosen = make_groups(job, members, pass.chosen),
                    .others = make_groups(job, members, pass.others),
                    .visit = visit,
                    .context = context};
    for (; p.round < p.chosen.count && !fc_failed(job); p.round++) {
        *pass.share_met = (double)(p.round + 1) / (double)p.chosen.count;
        fc_parallel(job, workers, p.chosen.count, measure_meeting, &p);
    }
    fc_parallel(job, workers, p.chosen.count, measure_against_others, &p);
    fc_release(job, mark);
}
