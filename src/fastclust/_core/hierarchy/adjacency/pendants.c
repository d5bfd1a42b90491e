// The neighbours of a hub that touch nothing else, as the rays of a star do.
//
// They can only merge into the hub, one by one, and to cost them all each time would take
// quadratic time. But they do not change meanwhile. So, as in Hamerly's k-means, the root of a
// cost that was once computed, less the hub's drift since, is a lower bound, and only those
// whose bounds are low enough are costed again.
#include "hierarchy/adjacency/ward.h"

struct fc_pendants {
    fc_queue queue; // nodes, by the root of their cost plus the drift when it was computed
    fc_index capacity;
    double max_size;
    double drift; // the most by which the root of any cost can have fallen, in all
};

// Equal pendants would all tie in every search, so only the oldest is queued. The others follow
// it in a list.
typedef struct fc_twins {
    fc_index next;
    fc_index last; // valid for the oldest
} fc_twins;

static bool join_twins(fc_regions *r, fc_index oldest, fc_index node) {
    const fc_index a = r->slots[oldest];
    const fc_index b = r->slots[node];
    fc_twins *twins = &r->twins[oldest];
    if (node < twins->last || r->regions[a].size != r->regions[b].size ||
        memcmp(fc_region_centroid(r, a), fc_region_centroid(r, b),
               (size_t)r->d * sizeof(double)) != 0)
        return false;
    r->twins[twins->last].next = node;
    twins->last = r->twins[node].last;
    return true;
}

// The oldest of a node and its twins that has not merged, or FC_NONE.
static fc_index oldest_left(fc_regions *r, fc_index node) {
    const fc_index last = r->twins[node].last;
    while (node != FC_NONE && r->slots[node] == FC_NONE)
        node = r->twins[node].next;
    if (node != FC_NONE)
        r->twins[node].last = last;
    return node;
}

static void enqueue(fc_regions *r, fc_index hub, fc_index node) {
    fc_pendants *p = r->regions[hub].pendants;
    if (p->queue.size == p->capacity) {
        fc_best *entries = FC_NEW(r->job, fc_best, 2 * p->capacity + 8);
        if (!entries)
            return;
        for (fc_index k = 0; k < p->queue.size; k++)
            entries[k] = p->queue.entries[k];
        p->queue.entries = entries;
        p->capacity = 2 * p->capacity + 8;
    }
    const fc_index slot = r->slots[node];
    p->max_size = fc_greater(r->regions[slot].size, p->max_size);
    fc_queue_push(&p->queue, (fc_best){sqrt(fc_merging_cost(r, hub, slot)) + p->drift, node});
}

void fc_add_pendant(fc_regions *r, fc_index hub, fc_index slot) {
    if (!r->twins)
        r->twins = FC_NEW(r->job, fc_twins, 2 * r->n);
    if (!r->regions[hub].pendants)
        r->regions[hub].pendants = FC_ZEROS(r->job, fc_pendants, 1);
    if (fc_failed(r->job))
        return;
    const fc_index node = r->regions[slot].node;
    r->twins[node] = (fc_twins){FC_NONE, node};
    enqueue(r, hub, node);
}

// A cost is a squared distance times a factor, which grows with the hub, and stays below the
// pendant's size.
void fc_hub_moved(fc_pendants *p, double distance) { p->drift += sqrt(p->max_size) * distance; }

void fc_move_pendants(fc_regions *r, fc_pendants *from, fc_index hub) {
    for (fc_index k = 0; k < from->queue.size; k++) {
        const fc_index node = oldest_left(r, from->queue.entries[k].index);
        if (node != FC_NONE)
            enqueue(r, hub, node);
    }
}

fc_index fc_pendant_capacity(const fc_pendants *p) { return p ? p->capacity : 0; }

fc_best fc_search_pendants(fc_regions *r, fc_index hub, fc_best best) {
    const double margin = 1 + 0x1p-36; // for rounding
    fc_pendants *p = r->regions[hub].pendants;
    fc_queue *queue = &p->queue;

    // Those that have been costed wait at the end of the queue's memory, which pops have freed.
    fc_best *const end = queue->entries + queue->size;
    fc_best *costed = end;
    while (queue->size > 0 &&
           queue->entries[0].value <= (sqrt(best.value) + p->drift) * margin) {
        const fc_index node = oldest_left(r, fc_queue_pop(queue).index);
        if (node == FC_NONE || (costed < end && join_twins(r, costed->index, node)))
            continue;
        const double cost = fc_merging_cost(r, hub, r->slots[node]);
        best = fc_better((fc_best){cost, node}, best);
        *--costed = (fc_best){sqrt(cost) + p->drift, node};
        if ((end - costed) % 1024 == 0 && !fc_proceed(r->job, 0))
            break;
    }
    for (; costed < end; costed++)
        fc_queue_push(queue, *costed);
    return best;
}
