// Average and complete linkage on a graph, by contracting its lightest edge again and again.
//
// Where both parts of a union touch a third cluster, their two edges become one, by the
// method's rule. An edge that only one part has keeps its distance. So only the part with fewer
// edges is gone through, and no edge moves more than log m times. Ties follow the heap.
#include "base/heap.h"
#include "hierarchy/adjacency/adjacency.h"

typedef struct {
    fc_index ends[2];      // clusters, each named by one of its rows; FC_NONE once it is gone
    fc_index next_half[2]; // in each end's list, where half h is side h % 2 of edge h / 2
    fc_index next_in_bucket;
} edge;

typedef struct {
    fc_index first_half;
    fc_index degree; // of all its rows in the first graph
} cluster;

typedef struct {
    fc_method method;
    double *sizes;
    cluster *clusters;
    edge *edges;
    fc_heap heap;      // of edges, by distance
    fc_index *buckets; // a hash table of the edges, by their ends
    int hash_shift;
} contraction;

// The link in the hash table that leads to the edge between a and b, or else to FC_NONE.
static fc_index *find_edge(const contraction *c, fc_index a, fc_index b) {
    const uint64_t key = (uint64_t)fc_min(a, b) << 32 | (uint64_t)fc_max(a, b);
    const uint64_t mixed = key * UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t hash = (mixed ^ mixed >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
    fc_index *link = &c->buckets[hash >> c->hash_shift];
    while (*link != FC_NONE) {
        edge *e = &c->edges[*link];
        if ((e->ends[0] == a && e->ends[1] == b) || (e->ends[0] == b && e->ends[1] == a))
            break;
        link = &e->next_in_bucket;
    }
    return link;
}

static void attach(contraction *c, fc_index half, fc_index end) {
    edge *e = &c->edges[half / 2];
    e->ends[half % 2] = end;
    e->next_half[half % 2] = c->clusters[end].first_half;
    c->clusters[end].first_half = half;
}

static void append_to_bucket(contraction *c, fc_index *last_link, fc_index number) {
    *last_link = number;
    c->edges[number].next_in_bucket = FC_NONE;
}

static double distance_of(const contraction *c, fc_index number) {
    return c->heap.entries[c->heap.position[number]].value;
}

// The distance from the union of a and b to a cluster that touches both.
static double combine(const contraction *c, fc_index a, fc_index b, double to_a, double to_b) {
    const double greater = fc_greater(to_a, to_b);
    if (c->method == FC_COMPLETE)
        return greater;
    const double size = c->sizes[a] + c->sizes[b];
    const double mean = c->sizes[a] / size * to_a + c->sizes[b] / size * to_b;
    return fc_greater(fc_lesser(mean, greater), fc_lesser(to_a, to_b)); // in spite of rounding
}

// Moves a's edges to b.
static void contract(fc_job *job, contraction *c, fc_index a, fc_index b) {
    fc_index steps = 0;
    for (fc_index half = c->clusters[a].first_half, next; half != FC_NONE; half = next) {
        if (++steps % 4096 == 0 && !fc_proceed(job, 0))
            return;
        const fc_index number = half / 2;
        edge *e = &c->edges[number];
        next = e->next_half[half % 2];
        const fc_index other = e->ends[1 - half % 2];
        if (other == FC_NONE)
            continue;
        *find_edge(c, a, other) = e->next_in_bucket;
        fc_index *parallel = find_edge(c, b, other);
        if (other != b && *parallel == FC_NONE) {
            attach(c, half, b);
            append_to_bucket(c, parallel, number);
            continue;
        }
        if (other != b)
            fc_heap_update(&c->heap, *parallel,
                           combine(c, a, b, distance_of(c, number), distance_of(c, *parallel)));
        e->ends[0] = FC_NONE;
        e->ends[1] = FC_NONE;
    }
    c->sizes[b] += c->sizes[a];
    c->clusters[b].degree += c->clusters[a].degree;
}

static void add_edges(fc_job *job, contraction *c, fc_connectivity graph) {
    for (fc_index row = 0; row < graph.n; row++)
        c->clusters[row] = (cluster){.first_half = FC_NONE};
    for (fc_index number = 0; number < graph.n_edges; number++) {
        const fc_index a = graph.first[number];
        const fc_index b = graph.second[number];
        append_to_bucket(c, find_edge(c, a, b), number);
        attach(c, 2 * number, a);
        attach(c, 2 * number + 1, b);
        c->clusters[a].degree++;
        c->clusters[b].degree++;
        if (number % 4096 == 0 && !fc_proceed(job, 0))
            return;
    }
}

fc_index fc_link_edges(fc_job *job, fc_connectivity graph, const double *distances,
                       fc_method method, double *sizes, fc_edge *merges) {
    const int hash_shift = __builtin_clzll((uint64_t)graph.n_edges + 1);
    const fc_index n_buckets = (fc_index)1 << (64 - hash_shift);
    contraction c = {.method = method,
                     .sizes = sizes,
                     .clusters = FC_NEW(job, cluster, graph.n),
                     .edges = FC_NEW(job, edge, graph.n_edges),
                     .heap = fc_heap_new(job, distances, graph.n_edges),
                     .buckets = FC_NEW(job, fc_index, n_buckets),
                     .hash_shift = hash_shift};
    if (fc_failed(job))
        return 0;
    for (fc_index k = 0; k < n_buckets; k++)
        c.buckets[k] = FC_NONE;
    fc_expect(job, graph.n_edges);
    add_edges(job, &c, graph);

    fc_index count = 0;
    while (c.heap.size > 0 && !fc_failed(job)) {
        const fc_best lightest = c.heap.entries[0];
        const fc_index *ends = c.edges[lightest.index].ends;
        fc_heap_pop(&c.heap);
        fc_advance(job, 1);
        if (c.heap.size % 64 == 0)
            fc_proceed(job, 0);
        if (ends[0] == FC_NONE)
            continue;
        const int smaller = c.clusters[ends[1]].degree < c.clusters[ends[0]].degree;
        merges[count++] = (fc_edge){ends[0], ends[1], lightest.value};
        contract(job, &c, ends[smaller], ends[1 - smaller]);
    }
    return count;
}
