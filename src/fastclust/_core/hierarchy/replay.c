// Recomputes one entry of SciPy's distance matrix, to the bit, without the matrix.
//
// SciPy made the entry for two clusters when the younger was born, by the Lance-Williams
// formula from the entries of its two parts. So split the younger, and recurse down to pairs of
// rows.
//
// Once both clusters are small, their rows' distances fill one tile, and their merges are
// applied to it in order, a row or a column at a time. A cache of recent results makes the most
// of duplicates, and of a cluster that is tied again after it has grown.
#include "hierarchy/replay.h"

#include "base/sort.h"
#include "distance/tile.h"
#include "hierarchy/clusters.h"
#include "neighbors/duplicates.h"

typedef struct {
    fc_index parts[2];
    fc_index rows;
    fc_index first_equal; // if all its rows are equal, the lowest that equals them; or FC_NONE
    double size;
    double height; // NaN until it is needed
} node;

typedef struct {
    fc_index older, younger;
    double distance;
} cache_entry;

// A call of the recursion, which can be as deep as the tree and so has a stack of its own.
typedef struct {
    fc_index older, younger;
    int parts_done;
    double to_parts[2];
} frame;

struct fc_replay {
    fc_job *job;
    fc_linkage_options options;
    fc_index n, n_nodes;
    node *nodes;
    cache_entry *cache;
    uint64_t cache_mask;
    frame *frames;
    fc_index *pending; // nodes that wait for their parts' heights
    fc_tile *tile;
    double work, unpolled; // nanoseconds
};

// A cluster's rows along one axis of the tile: its rows (axis 0) or its columns. A merge
// overwrites the row or column of its second part.
typedef struct {
    fc_index count;
    fc_index rows[FC_TILE];
    double sizes[FC_TILE];
} cluster_rows;

typedef struct {
    fc_index node;
    int axis;
    int x, y; // the places of its parts along that
} step;

fc_replay *fc_replay_with_duplicates(fc_job *job, const fc_source *source,
                                     fc_linkage_options options, const fc_index *first_equal) {
    const fc_index n = source->n;
    const uint64_t mask = UINT64_MAX >> __builtin_clzll((uint64_t)(2 * n + 64));
    fc_replay *r = FC_NEW(job, fc_replay, 1);
    if (fc_failed(job))
        return NULL;
    *r = (fc_replay){.job = job,
                     .options = options,
                     .n = n,
                     .n_nodes = n,
                     .nodes = FC_NEW(job, node, 2 * n),
                     .cache = FC_ZEROS(job, cache_entry, (fc_index)mask + 1),
                     .cache_mask = mask,
                     .frames = FC_NEW(job, frame, n),
                     .pending = FC_NEW(job, fc_index, n),
                     .tile = fc_tiles_new(job, source, 1)};
    for (fc_index i = 0; i < n && !fc_failed(job); i++)
        r->nodes[i] = (node){.rows = 1,
                             .first_equal = first_equal[i],
                             .size = options.weights ? options.weights[i] : 1};
    return r;
}

fc_replay *fc_replay_new(fc_job *job, const fc_source *source, fc_linkage_options options) {
    fc_index *first_equal = FC_NEW(job, fc_index, source->n);
    if (first_equal)
        fc_find_duplicates(job, &source->rows, first_equal);
    return fc_replay_with_duplicates(job, source, options, first_equal);
}

double fc_replay_work(const fc_replay *r) { return r->work; }

static void count_work(fc_replay *r, double nanoseconds) {
    r->work += nanoseconds;
    fc_proceed_after(r->job, 0, nanoseconds, &r->unpolled);
}

bool fc_are_duplicates(const fc_replay *r, fc_index a, fc_index b) {
    const fc_index first_equal = r->nodes[a].first_equal;
    return first_equal != FC_NONE && first_equal == r->nodes[b].first_equal;
}

fc_index fc_replay_merge(fc_replay *r, fc_index a, fc_index b) {
    const bool are_equal = fc_are_duplicates(r, a, b);
    r->nodes[r->n_nodes] = (node){.parts = {a, b},
                                  .rows = r->nodes[a].rows + r->nodes[b].rows,
                                  .first_equal = are_equal ? r->nodes[a].first_equal : FC_NONE,
                                  .size = r->nodes[a].size + r->nodes[b].size,
                                  .height = are_equal ? 0 : NAN};
    return r->n_nodes++;
}

// Equal rows have equal distances, unless their weights count.
static fc_index canonical(const fc_replay *r, fc_index a) {
    const bool weight_counts = r->options.weights && r->options.method == FC_WARD;
    return a < r->n && !weight_counts ? r->nodes[a].first_equal : a;
}

static frame frame_for(const fc_replay *r, fc_index a, fc_index b) {
    a = canonical(r, a);
    b = canonical(r, b);
    return (frame){.older = fc_min(a, b), .younger = fc_max(a, b)};
}

static cache_entry *place_in_cache(const fc_replay *r, const frame *f) {
    const uint64_t key = (uint64_t)(f->older * 2 * r->n + f->younger);
    return &r->cache[(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & r->cache_mask];
}

// Returns NaN if the distance must be computed.
static double known_distance(const fc_replay *r, const frame *f) {
    if (fc_are_duplicates(r, f->older, f->younger))
        return 0;
    const cache_entry *entry = place_in_cache(r, f);
    return entry->older == f->older && entry->younger == f->younger ? entry->distance : NAN;
}

// Lists a node's rows and its merges, and returns the place that will hold it.
static int lay_out(const fc_replay *r, fc_index number, cluster_rows *sides, int axis,
                   step *steps, int *n_steps) {
    cluster_rows *s = &sides[axis];
    const node *x = &r->nodes[number];
    if (number < r->n) {
        s->rows[s->count] = number;
        s->sizes[s->count] = x->size;
        return (int)s->count++;
    }
    const int first = lay_out(r, x->parts[0], sides, axis, steps, n_steps);
    const int second = lay_out(r, x->parts[1], sides, axis, steps, n_steps);
    int at = (*n_steps)++;
    for (; at > 0 && steps[at - 1].node > number; at--) // in the order of time
        steps[at] = steps[at - 1];
    steps[at] = (step){number, axis, first, second};
    return second;
}

static void apply(const fc_replay *r, step s, cluster_rows *sides, double *values) {
    cluster_rows *own = &sides[s.axis];
    const cluster_rows *other = &sides[!s.axis];
    const fc_index along = s.axis == 0 ? FC_TILE_STRIDE : 1;
    const fc_index across = s.axis == 0 ? 1 : FC_TILE_STRIDE;
    double to_x[FC_TILE], to_y[FC_TILE];
    for (fc_index k = 0; k < other->count; k++) {
        to_x[k] = values[s.x * along + k * across];
        to_y[k] = values[s.y * along + k * across];
    }
    const fc_union merge = {
        own->sizes[s.x], own->sizes[s.y], r->nodes[s.node].height, to_x, to_y, other->sizes};
    fc_lance_williams()->update(r->options.method, &merge, (fc_range){0, other->count}, to_y);
    for (fc_index k = 0; k < other->count; k++)
        values[s.y * along + k * across] = to_y[k];
    own->sizes[s.y] += own->sizes[s.x];
}

static double replay_in_tile(fc_replay *r, fc_index a, fc_index b) {
    cluster_rows sides[2];
    step steps[2 * FC_TILE];
    int n_steps = 0;
    sides[0].count = 0;
    sides[1].count = 0;
    const int row = lay_out(r, a, sides, 0, steps, &n_steps);
    const int column = lay_out(r, b, sides, 1, steps, &n_steps);
    fc_tile_columns(r->tile, sides[1].rows, sides[1].count);
    fc_tile_read(r->tile, sides[0].rows, sides[0].count);
    double *values = r->tile->values;
    for (fc_index i = 0; r->options.ward_start && i < sides[0].count; i++)
        for (fc_index j = 0; j < sides[1].count; j++)
            values[i * FC_TILE_STRIDE + j] *=
                fc_ward_factor(sides[0].sizes[i], sides[1].sizes[j]);
    for (int k = 0; k < n_steps; k++)
        apply(r, steps[k], sides, values);
    const double pairs = (double)(sides[0].count * fc_max(sides[1].count, FC_PANEL));
    count_work(r, 100 + 30 * n_steps + pairs * (2 + r->tile->columns.source->metric.cost));
    return values[row * FC_TILE_STRIDE + column];
}

// Both clusters must fit in a tile. Even then it is better to split the younger, if the
// distance to its larger part is known.
static bool suits_tile(const fc_replay *r, const frame *f) {
    const node *younger = &r->nodes[f->younger];
    if (younger->rows > FC_TILE || r->nodes[f->older].rows > FC_TILE)
        return false;
    if (younger->rows <= 2)
        return true;
    const fc_index *parts = younger->parts;
    const frame larger =
        frame_for(r, parts[r->nodes[parts[1]].rows > r->nodes[parts[0]].rows], f->older);
    return isnan(known_distance(r, &larger));
}

static double combine(const fc_replay *r, const frame *f) {
    const node *younger = &r->nodes[f->younger];
    const fc_union merge = {r->nodes[younger->parts[0]].size,
                            r->nodes[younger->parts[1]].size,
                            younger->height,
                            &f->to_parts[0],
                            &f->to_parts[1],
                            &r->nodes[f->older].size};
    double distance;
    fc_lance_williams()->update(r->options.method, &merge, (fc_range){0, 1}, &distance);
    return distance;
}

// Any heights that the formula needs must be known.
static double recurse(fc_replay *r, fc_index a, fc_index b) {
    frame *f = r->frames;
    *f = frame_for(r, a, b);
    while (!fc_failed(r->job)) {
        double distance = f->parts_done == 0 ? known_distance(r, f) : NAN;
        if (isnan(distance)) {
            if (f->parts_done == 2) {
                distance = combine(r, f);
                count_work(r, 30);
            } else if (f->parts_done == 0 && suits_tile(r, f)) {
                distance = replay_in_tile(r, f->younger, f->older);
            } else {
                f[1] = frame_for(r, r->nodes[f->younger].parts[f->parts_done], f->older);
                f++;
                continue;
            }
            if (isnan(distance)) // the matrix engine runs next, and reports what went wrong
                fc_fail(r->job, FC_GAVE_UP);
            *place_in_cache(r, f) = (cache_entry){f->older, f->younger, distance};
        }
        if (f == r->frames)
            return distance;
        f--;
        f->to_parts[f->parts_done++] = distance;
    }
    return 0;
}

// Finds the heights of a node and of all below it, parts first.
static void find_heights(fc_replay *r, fc_index top) {
    fc_index depth = 0;
    r->pending[depth++] = top;
    while (depth > 0 && !fc_failed(r->job)) {
        node *x = &r->nodes[r->pending[depth - 1]];
        if (!isnan(x->height))
            depth--;
        else if (isnan(r->nodes[x->parts[0]].height))
            r->pending[depth++] = x->parts[0];
        else if (isnan(r->nodes[x->parts[1]].height))
            r->pending[depth++] = x->parts[1];
        else
            x->height = recurse(r, x->parts[0], x->parts[1]);
    }
}

double fc_replay_distance(fc_replay *r, fc_index a, fc_index b) {
    if (fc_traits(r->options.method)
            .has_centroids_if_euclidean) { // their formulas have heights
        find_heights(r, a);
        find_heights(r, b);
    }
    return recurse(r, a, b);
}

static double replay_height(fc_replay *r, fc_index number) {
    node *x = &r->nodes[number];
    if (isnan(x->height))
        x->height = fc_replay_distance(r, x->parts[0], x->parts[1]);
    return x->height;
}

void fc_replay_close_heights(fc_replay *r, fc_edge *merges) {
    if (!r || r->options.method == FC_COMPLETE) // a maximum does not round
        return;
    fc_best *order = FC_NEW(r->job, fc_best, r->n);
    if (!order)
        return;
    for (fc_index k = 0; k < r->n - 1; k++)
        order[k] = (fc_best){merges[k].height, k};
    fc_sort(r->job, order, r->n - 1);
    for (fc_index k = 1; k < r->n - 1 && !fc_failed(r->job); k++) {
        if (order[k].value - order[k - 1].value >= FC_HEIGHT_ERROR * order[k].value)
            continue;
        for (const fc_best *close = order + k - 1; close <= order + k; close++)
            merges[close->index].height = replay_height(r, r->n + close->index);
    }
}
