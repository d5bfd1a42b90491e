// Branch and bound, with the dendrogram as its own bounding hierarchy: complete linkage makes
// compact clusters, so their boxes are tight. A call takes about log(size) steps in few
// dimensions, and up to the product of the sizes in many.
//
// Rounding is monotone, so a bound holds for the computed distances too. Between two points it
// is their squared distance, with SciPy's bits.
#include "hierarchy/centroids/farthest.h"

#include "base/gather.h"
#include "base/threads.h"

// Up to EAGER waiting pairs, the more promising half goes first. Beyond, the smaller half does,
// which can happen at most 63 times over on each side.
enum { EAGER = 128, STACK = EAGER + 2 * 64, RUN = 4096 };

// Nodes refer to each other by number, so that in the plane each fills one cache line.
typedef struct {
    uint32_t parts[2]; // the smaller first
    double diagonal;   // of the box, squared; negative in a point
    double radius;     // squared, of a ball about the middle that holds the members
    int32_t size;
    int32_t row;  // of a point
    double box[]; // low and high, feature after feature
} node;

typedef struct {
    uint32_t top;
    uint32_t spare; // for the merge in which the point goes into another
} cluster;

struct fc_bounding_hierarchy {
    fc_neighbor_index *index;
    fc_index d, node_size;
    char *nodes;
    cluster *clusters;    // by point
    const double *scales; // or NULL
    double *middle;       // of the box around all the points
};

typedef struct {
    const node *a, *b;
    double bound;
} node_pair;

static node *node_at(const fc_bounding_hierarchy *h, fc_index number) {
    return (node *)(h->nodes + number * h->node_size);
}

FC_INLINE double scaled(const fc_bounding_hierarchy *h, fc_index k, double length) {
    return h->scales ? length * h->scales[k] : length;
}

static void add_points(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_bounding_hierarchy *h = context;
    const fc_range points = fc_chunk(task, RUN, h->index->count);
    for (fc_index p = points.begin; p < points.end; p++) {
        const double *x = fc_row(&h->index->anchors, p);
        node *leaf = node_at(h, p);
        *leaf = (node){.diagonal = -1, .size = 1, .row = (int32_t)h->index->row[p]};
        for (fc_index k = 0; k < h->d; k++) {
            const double step = scaled(h, k, x[k] - h->middle[k]);
            leaf->box[2 * k] = x[k];
            leaf->box[2 * k + 1] = x[k];
            leaf->radius += step * step;
        }
        h->clusters[p] = (cluster){(uint32_t)p, (uint32_t)(h->index->count + p)};
    }
}

// Rows of unit length lie about 0, though they may fill only a part of the sphere.
static void find_middle(fc_bounding_hierarchy *h) {
    const fc_geometry geometry = h->index->space.geometry;
    const fc_rows *rows = &h->index->source->rows;
    const bool is_on_sphere = geometry == FC_HALF_SQUARED || geometry == FC_GREAT_CIRCLE;
    for (fc_index k = 0; k < h->d && !is_on_sphere && fc_proceed(h->index->job, 0); k++) {
        double low = INFINITY;
        double high = -INFINITY;
        for (fc_index i = 0; i < rows->n; i++) {
            low = fc_lesser(fc_row(rows, i)[k], low);
            high = fc_greater(fc_row(rows, i)[k], high);
        }
        h->middle[k] = (low + high) / 2;
    }
}

fc_bounding_hierarchy *fc_bounding_hierarchy_new(fc_neighbor_index *index) {
    fc_job *job = index->job;
    const fc_index n = index->count;
    const fc_index d = index->space.d;
    const size_t node_size = sizeof(node) + 2 * (size_t)d * sizeof(double);
    fc_bounding_hierarchy *h = FC_NEW(job, fc_bounding_hierarchy, 1);
    if (fc_failed(job))
        return NULL;
    *h = (fc_bounding_hierarchy){.index = index,
                                 .d = d,
                                 .node_size = (fc_index)node_size,
                                 .nodes = fc_allocate(job, 2 * n, node_size, false),
                                 .clusters = FC_NEW(job, cluster, n),
                                 .scales = index->space.scales,
                                 .middle = FC_ZEROS(job, double, d)};
    if (fc_failed(job))
        return NULL;
    find_middle(h);
    fc_parallel(job, fc_start_workers(job, 20 * (double)n), fc_chunks(n, RUN), add_points, h);
    return h;
}

void fc_bounding_hierarchy_merge(fc_bounding_hierarchy *h, fc_change merge) {
    const cluster kept = h->clusters[merge.kept];
    const cluster gone = h->clusters[merge.gone];
    node *whole = node_at(h, gone.spare);
    const node *x = node_at(h, kept.top);
    const node *y = node_at(h, gone.top);
    const bool swaps = y->size < x->size;
    *whole = (node){.parts = {swaps ? gone.top : kept.top, swaps ? kept.top : gone.top},
                    .radius = fc_greater(x->radius, y->radius),
                    .size = x->size + y->size};
    for (fc_index k = 0; k < h->d; k++) {
        const double low = fc_lesser(x->box[2 * k], y->box[2 * k]);
        const double high = fc_greater(x->box[2 * k + 1], y->box[2 * k + 1]);
        const double side = scaled(h, k, high - low);
        whole->box[2 * k] = low;
        whole->box[2 * k + 1] = high;
        whole->diagonal += side * side;
    }
    h->clusters[merge.kept].top = gone.spare;
}

void fc_bounding_hierarchy_renumber(fc_bounding_hierarchy *h, const fc_index *old_number) {
    fc_gather_in_place(h->index->job, h->clusters, sizeof(cluster), old_number,
                       h->index->count);
}

// On a sphere, countless pairs are almost the farthest, and the corners of boxes stick out too
// far to rank them. About the middle, |x - y|^2 = 2 |x|^2 + 2 |y|^2 - |x + y|^2 bounds them
// well.
static double bound_across(const fc_bounding_hierarchy *h, const node *a, const node *b) {
    double bound = 2 * (a->radius + b->radius) * (1 + (double)(h->d + 8) * 0x1p-50);
    for (fc_index k = 0; k < h->d; k++) {
        const double middle = h->middle[k];
        const double low = (a->box[2 * k] - middle) + (b->box[2 * k] - middle);
        const double high = (a->box[2 * k + 1] - middle) + (b->box[2 * k + 1] - middle);
        const double sum = scaled(h, k, fc_greater(fc_greater(low, -high), 0));
        bound -= sum * sum;
    }
    return bound;
}

// Boxes touch their members, so some pair is as far apart as they are along any one feature.
// That raises `attained`, unless it is NULL.
FC_INLINE node_pair pair_up(const fc_bounding_hierarchy *h, fc_index d, const node *a,
                            const node *b, double *attained) {
    __builtin_prefetch(node_at(h, a->parts[0])); // most of the time goes on waiting for nodes
    __builtin_prefetch(node_at(h, a->parts[1]));
    double bound = 0;
    for (fc_index k = 0; k < d; k++) {
        const double *x = a->box + 2 * k;
        const double *y = b->box + 2 * k;
        const double span = scaled(h, k, fc_greater(x[1] - y[0], y[1] - x[0]));
        bound += span * span;
        if (attained)
            *attained = fc_greater(*attained, span * span);
    }
    if (bound > a->radius + b->radius)
        bound = fc_lesser(bound_across(h, a, b), bound);
    return (node_pair){a, b, bound};
}

// Visits the pairs of points that are farther than `attained`, until that passes `limit`.
// Without `distance`, each raises it. With, it stays, and each raises `*distance` to the
// metric's.
FC_INLINE double search(const fc_bounding_hierarchy *h, fc_index d, fc_index a, fc_index b,
                        double attained, double limit, int worker, double *distance) {
    double *raised = distance ? NULL : &attained;
    node_pair waiting[STACK];
    node_pair p =
        pair_up(h, d, node_at(h, h->clusters[a].top), node_at(h, h->clusters[b].top), raised);
    double unpolled = 0;
    for (fc_index depth = 0; attained <= limit;) {
        const bool splits_a = p.a->diagonal > p.b->diagonal;
        const node *wide = splits_a ? p.a : p.b;
        const node *other = splits_a ? p.b : p.a;
        if (p.bound > attained && wide->size > 1) {
            const node_pair small = pair_up(h, d, node_at(h, wide->parts[0]), other, raised);
            const node_pair large = pair_up(h, d, node_at(h, wide->parts[1]), other, raised);
            const bool swaps = depth < EAGER && large.bound > small.bound;
            p = swaps ? large : small;
            waiting[depth] = swaps ? small : large;
            depth += waiting[depth].bound > attained;
            if (!fc_proceed_after(h->index->job, worker, (double)(4 * d), &unpolled))
                break;
            continue;
        }
        if (!distance) {
            attained = fc_greater(p.bound, attained);
        } else if (p.bound > attained) {
            double between;
            fc_block_read_list(&h->index->blocks[worker], NULL, p.a->row, &(fc_index){p.b->row},
                               1, &between);
            *distance = fc_greater(between, *distance);
        }
        if (depth == 0)
            break;
        p = waiting[--depth];
    }
    return attained <= limit ? attained : INFINITY;
}

double fc_farthest(const fc_bounding_hierarchy *h, fc_index a, fc_index b, double limit,
                   int worker) {
    if (h->d == 2) // unrolled for the plane
        return search(h, 2, a, b, 0, limit, worker, NULL);
    return search(h, h->d, a, b, 0, limit, worker, NULL);
}

double fc_farthest_distance(const fc_bounding_hierarchy *h, fc_index a, fc_index b,
                            double least) {
    double distance = 0;
    search(h, h->d, a, b, least, INFINITY, 0, &distance);
    return distance;
}
