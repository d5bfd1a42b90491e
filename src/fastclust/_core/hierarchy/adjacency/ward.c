// Ward's linkage on a graph. A union may touch a cluster that is cheaper than its own merge
// was, so heights can invert, and every merge must be the cheapest of all.
//
// An edge belongs to its younger cluster. A queue holds each cluster at the cost of its
// cheapest edge, and the cluster is searched again if, when it comes up, the other end has
// merged. A merge takes time in proportion to the union's neighbours. Ties are scikit-learn's:
// the lowest node for the younger cluster, and then for the older.
#include "hierarchy/adjacency/ward.h"

#include "base/disjoint_sets.h"
#include "hierarchy/adjacency/adjacency.h"

enum { MIN_HUB = 64 }; // neighbours, from which pendants are kept apart

typedef struct {
    fc_regions all;
    double *sums;          // by slot: of the rows times their weights
    double *old_centroid;  // scratch
    fc_index *merged_into; // disjoint sets of slots
    fc_queue queue;        // of nodes
    uint32_t n_searches;
    fc_index unpolled; // values read since the last look for Ctrl-C

    // Lists of neighbours are cut from one buffer. When it is full, the live ones move to
    // another.
    uint32_t *buffer, *spare_buffer;
    fc_index used, capacity;
} state;

static uint32_t *cut_list(state *s, fc_index length) {
    s->used += length;
    return s->buffer + s->used - length;
}

static void copy_neighbors(uint32_t *to, const fc_region *from) {
    memcpy(to, from->neighbors, from->n_neighbors * sizeof *to);
}

static void collect_lists(state *s) {
    uint32_t *full = s->buffer;
    s->buffer = s->spare_buffer;
    s->spare_buffer = full;
    s->used = 0;
    for (fc_region *region = s->all.regions; region < s->all.regions + s->all.n; region++) {
        uint32_t *list = cut_list(s, region->n_neighbors);
        copy_neighbors(list, region);
        region->neighbors = list;
    }
}

static void concatenate_lists(state *s, fc_region *kept, fc_region *gone) {
    const uint32_t length = kept->n_neighbors + gone->n_neighbors;
    if (s->used + length > s->capacity)
        collect_lists(s);
    uint32_t *list = cut_list(s, length);
    copy_neighbors(list, kept);
    copy_neighbors(list + kept->n_neighbors, gone);
    kept->neighbors = list;
    kept->n_neighbors = length;
    gone->n_neighbors = 0;
}

// Brings a cluster's list up to date, and queues it at the cost of its cheapest older
// neighbour.
static void search(state *s, fc_index slot) {
    fc_region *regions = s->all.regions;
    fc_region *own = &regions[slot];
    const fc_index length = own->n_neighbors;
    const bool is_hub = length >= MIN_HUB;
    if (++s->n_searches == 0) { // the count has wrapped round
        for (fc_index k = 0; k < s->all.n; k++)
            regions[k].last_search = 0;
        s->n_searches = 1;
    }
    own->last_search = s->n_searches;
    own->n_neighbors = 0;
    fc_best best = FC_NO_BEST;
    for (fc_index k = 0; k < length; k++) {
        const fc_index neighbor = fc_find_root(s->merged_into, own->neighbors[k]);
        fc_region *other = &regions[neighbor];
        if (other->last_search == s->n_searches)
            continue;
        other->last_search = s->n_searches;
        const bool is_older = other->node < own->node;
        if (is_hub && is_older && other->n_neighbors == 1 && !other->pendants) {
            fc_add_pendant(&s->all, slot, neighbor);
            continue;
        }
        own->neighbors[own->n_neighbors++] = (uint32_t)neighbor;
        if (is_older)
            best = fc_better((fc_best){fc_merging_cost(&s->all, slot, neighbor), other->node},
                             best);
    }
    if (own->pendants)
        best = fc_search_pendants(&s->all, slot, best);
    if (best.index != FC_NONE) {
        own->partner = (uint32_t)best.index;
        fc_queue_push(&s->queue, (fc_best){best.value, own->node});
    }

    s->unpolled += (length + 1) * (s->all.d + 8);
    if (s->unpolled > 1 << 16) {
        s->unpolled = 0;
        fc_proceed(s->all.job, 0);
    }
}

// Makes the union `node` of two slots, in the slot of the one that has more pendants.
static void merge(state *s, fc_index a, fc_index b, fc_index node) {
    fc_regions *all = &s->all;
    const fc_index d = all->d;
    const bool keeps_a = fc_pendant_capacity(all->regions[a].pendants) >=
                         fc_pendant_capacity(all->regions[b].pendants);
    const fc_index kept_slot = keeps_a ? a : b;
    const fc_index gone_slot = keeps_a ? b : a;
    fc_region *kept = &all->regions[kept_slot];
    fc_region *gone = &all->regions[gone_slot];
    all->slots[kept->node] = FC_NONE;
    all->slots[gone->node] = FC_NONE;
    all->slots[node] = kept_slot;
    s->merged_into[gone_slot] = kept_slot;
    kept->node = (uint32_t)node;
    kept->size += gone->size;

    double *centroid = fc_region_centroid(all, kept_slot);
    double *sum = s->sums + kept_slot * d;
    for (fc_index k = 0; k < d; k++) {
        s->old_centroid[k] = centroid[k];
        sum[k] += s->sums[gone_slot * d + k];
        centroid[k] = sum[k] / kept->size;
    }
    if (kept->pendants)
        fc_hub_moved(kept->pendants, sqrt(fc_sum_of_squares(s->old_centroid, centroid, d)));
    if (gone->pendants)
        fc_move_pendants(all, gone->pendants, kept_slot);
    concatenate_lists(s, kept, gone);
    search(s, kept_slot);
}

static void add_rows(state *s, fc_connectivity graph, const double *sizes) {
    fc_regions *all = &s->all;
    fc_region *regions = all->regions;
    for (fc_index e = 0; e < graph.n_edges; e++) {
        if (e % 65536 == 0 && !fc_proceed(all->job, 0))
            return;
        regions[graph.first[e]].n_neighbors++;
        regions[graph.second[e]].n_neighbors++;
    }
    for (fc_index row = 0; row < all->n; row++) {
        regions[row] = (fc_region){.size = sizes[row],
                                   .node = (uint32_t)row,
                                   .neighbors = cut_list(s, regions[row].n_neighbors)};
        all->slots[row] = row;
        for (fc_index k = row * all->d; k < (row + 1) * all->d; k++)
            s->sums[k] = sizes[row] * all->centroids[k];
    }
    for (fc_index e = 0; e < graph.n_edges; e++) {
        if (e % 65536 == 0 && !fc_proceed(all->job, 0))
            return;
        fc_region *first = &regions[graph.first[e]];
        fc_region *second = &regions[graph.second[e]];
        first->neighbors[first->n_neighbors++] = second->node;
        second->neighbors[second->n_neighbors++] = first->node;
    }
    for (fc_index row = 0; row < all->n && !fc_failed(all->job); row++)
        search(s, row);
}

fc_index fc_link_adjacent_centroids(fc_job *job, fc_connectivity graph, double *rows,
                                    fc_index d, const double *sizes, fc_edge *merges) {
    const fc_index n = graph.n;
    const fc_index capacity = 4 * graph.n_edges + n; // the live lists never fill half of it
    state s = {.all = {.job = job,
                       .n = n,
                       .d = d,
                       .regions = FC_ZEROS(job, fc_region, n),
                       .centroids = rows,
                       .slots = FC_NEW(job, fc_index, 2 * n)},
               .sums = FC_NEW(job, double, (n * d)),
               .old_centroid = FC_NEW(job, double, d),
               .merged_into = fc_disjoint_sets_new(job, n),
               .queue = {FC_NEW(job, fc_best, n)},
               .buffer = FC_NEW(job, uint32_t, capacity),
               .spare_buffer = FC_NEW(job, uint32_t, capacity),
               .capacity = capacity};
    if (fc_failed(job))
        return 0;
    fc_expect(job, n);
    add_rows(&s, graph, sizes);

    fc_index count = 0;
    while (s.queue.size > 0 && !fc_failed(job)) {
        const fc_best cheapest = fc_queue_pop(&s.queue);
        const fc_index slot = s.all.slots[cheapest.index];
        if (slot == FC_NONE)
            continue;
        const fc_index partner = s.all.slots[s.all.regions[slot].partner];
        if (partner == FC_NONE) {
            search(&s, slot);
            continue;
        }
        merges[count] = (fc_edge){partner, slot, sqrt(2 * cheapest.value)};
        merge(&s, partner, slot, n + count);
        count++;
        fc_advance(job, 1);
    }
    fc_advance(job, n - count);
    return count;
}
