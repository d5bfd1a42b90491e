#include "vector/clusters.h"

#include "base/threads.h"
#include "vector/farthest.h"

enum { RUN = 8192 }; // slots in a task

static double lightness_of(const fc_clusters *c, double size) {
    return c->method == FC_WARD ? 0.5 / size : 0.5;
}

static void pad(fc_clusters *c, fc_index padding) {
    for (fc_index slot = c->count; slot < fc_round_up(c->count, padding); slot++) {
        if (c->component)
            c->component[slot] = FC_NONE;
        else
            c->spread[slot] = INFINITY, c->lightness[slot] = 0.5;
    }
}

static void open_slots(void *context, fc_index task, int worker) {
    (void)worker;
    fc_clusters *c = context;
    fc_range slots = fc_chunk(task, RUN, c->count);
    for (fc_index slot = slots.begin; slot < slots.end; slot++) {
        c->neighbour[slot] = FC_NONE, c->reach[slot] = 0;
        if (c->component) {
            c->component[slot] = slot, c->leader[slot] = c->count;
            continue;
        }
        c->size[slot] = c->points.weights[c->row[slot]];
        c->lightness[slot] = lightness_of(c, c->size[slot]);
        c->spread[slot] = c->height[slot] = 0;
        c->born[slot] = c->seen[slot] = 0;
        if (c->family)
            fc_family_add_point(c->family, c->node[slot] = slot, fc_anchor(c, slot));
    }
}

void fc_clusters_open(fc_clusters *c, fc_index padding) {
    fc_job *job = c->job;
    const fc_index room = fc_round_up(c->count, padding);
    c->neighbour = FC_NEW(job, fc_index, room), c->reach = FC_NEW(job, double, room + 2);
    if (c->method == FC_SINGLE) {
        c->component = FC_NEW(job, fc_index, room);
        c->leader = FC_NEW(job, _Atomic fc_index, room);
    } else {
        c->size = FC_NEW(job, double, room), c->height = FC_NEW(job, double, room);
        c->spread = FC_NEW(job, double, room), c->lightness = FC_NEW(job, double, room);
        c->born = FC_NEW(job, fc_index, room), c->seen = FC_NEW(job, fc_index, room);
    }
    int workers = fc_start_workers(job, 10 * (double)c->count);
    if (!fc_parallel(job, workers, fc_chunks(c->count, RUN), open_slots, c))
        return;
    pad(c, padding);
    // Two stand-in leaders: one that any point beats, and one that none does.
    c->reach[c->count] = DBL_MAX, c->reach[c->count + 1] = -1;
}

typedef struct {
    const fc_best *order;
    fc_index count;
    void *const *fields; // arrays of 8-byte items
    char *spare;         // `count` items for each worker
} shuffle;

static void reorder_field(void *context, fc_index task, int worker) {
    const shuffle *s = context;
    char *field = s->fields[task], *spare = s->spare + 8 * worker * s->count;
    if (!field)
        return;
    for (fc_index k = 0; k < s->count; k++)
        memcpy(spare + 8 * k, field + 8 * s->order[k].index, 8);
    memcpy(field, spare, 8 * (size_t)s->count);
}

void fc_clusters_reorder(fc_clusters *c, const fc_best *order, fc_index padding) {
    void *const fields[] = {c->row,       c->neighbour, c->reach, c->size, c->spread,
                            c->lightness, c->height,    c->born,  c->seen, c->node};
    const fc_index live = fc_live(c), n_fields = sizeof fields / sizeof *fields;
    int workers = (int)fc_min(fc_start_workers(c->job, 10 * (double)live), n_fields);
    shuffle s = {order, live, fields, FC_NEW(c->job, char, 8 * workers * live)};
    fc_index *place = FC_NEW(c->job, fc_index, c->count);
    if (!fc_parallel(c->job, workers, n_fields, reorder_field, &s))
        return;
    memset(place, 0xff, (size_t)c->count * sizeof *place); // FC_NONE
    for (fc_index k = 0; k < live; k++)
        place[order[k].index] = k;
    for (fc_index k = 0; k < live; k++)
        if (c->neighbour[k] != FC_NONE)
            c->neighbour[k] = place[c->neighbour[k]];
    c->count = live;
    pad(c, padding);
}

fc_pair fc_clusters_link(fc_clusters *c, fc_index a) {
    fc_index b = c->neighbour[a];
    double height = c->reach[a];
    if (c->method < FC_CENTROID) // rounding must not sort a cluster before its parts
        height = fc_greater(height, fc_greater(c->height[a], c->height[b]));
    // The heavier side's anchor keeps the offset small.
    fc_index kept = c->size[b] > c->size[a] ? b : a;
    fc_pair pair = {kept, a + b - kept, c->n_merges++};
    c->merges[pair.number] = (fc_edge){c->row[a], c->row[b], height};
    c->height[kept] = height, c->neighbour[kept] = FC_NONE;
    c->born[kept] = c->n_merges, c->born[pair.gone] = FC_DEAD;
    return pair;
}

void fc_clusters_unite(fc_clusters *c, fc_pair pair, fc_centroid kept, fc_centroid gone,
                       fc_index stride, double *offset) {
    const fc_index a = pair.kept, b = pair.gone;
    double size = c->size[a] + c->size[b], gap = 0;
    double share = c->method == FC_MEDIAN ? 0.5 : c->size[b] / size;
    for (fc_index k = 0; k < c->points.d * stride; k += stride) {
        double step = (gone.anchor[k] - kept.anchor[k]) + (gone.offset[k] - kept.offset[k]);
        offset[k] = kept.offset[k] + share * step;
        gap += step * step;
    }
    if (c->method == FC_AVERAGE || c->method == FC_COMPLETE)
        c->spread[a] = (1 - share) * (c->spread[a] + share * gap) + share * c->spread[b];
    c->size[a] = size, c->lightness[a] = lightness_of(c, size), c->spread[b] = INFINITY;
    if (c->next) {
        fc_index after = c->next[a];
        c->next[a] = c->next[b], c->next[b] = after;
    }
    if (c->family) {
        fc_index node = c->points.n + pair.number;
        fc_family_add_union(c->family, node, c->node[a], c->node[b], c->height[a]);
        c->node[a] = node;
    }
}
