// Centroid and median linkage, under which a union may be nearer to a third cluster than its
// parts were, so only the closest pair of all may merge. After Muellner (arXiv:1109.2378), with
// a search in place of a stored row; typically two searches a merge.
//
// Every union searches at once. So of any two clusters, the one that searched later has a reach
// no greater than their cost, and the least reach, if current, is the least cost. Ties follow
// the heap.
#include "base/heap.h"
#include "vector/search.h"

// Searches have checked each cluster's own runner-up. This checks the pairs against each other.
static bool is_clear_winner(const fc_clusters *c, const fc_heap *heap, fc_index a) {
    fc_index b = c->neighbour[a];
    for (fc_index k = 1; k < fc_min(heap->size, 7); k++) { // the second and third least
        fc_best rival = heap->entries[k];
        if (!fc_is_clear(c->reach[a], rival.value) &&
            !(rival.index == b && c->neighbour[b] == a))
            return false;
    }
    return true;
}

void fc_merge_greedily(fc_search *search, fc_index goal) {
    fc_clusters *c = search->clusters;
    if (fc_live(c) == c->count)
        search->find_all(search);
    fc_heap heap = fc_heap_new(c->job, c->reach, c->count);
    while (fc_live(c) > goal && !fc_failed(c->job)) {
        fc_index a = heap.entries[0].index;
        if (fc_is_current(c, a)) {
            if (c->strict && !is_clear_winner(c, &heap, a))
                fc_fail(c->job, FC_GAVE_UP);
            fc_pair pair = fc_clusters_link(c, a);
            search->merge(search, &pair, 1);
            fc_advance(c->job, 1);
            fc_heap_update(&heap, pair.gone, c->reach[pair.gone] = INFINITY);
            a = pair.kept;
        }
        if (fc_live(c) > 1 && !fc_failed(c->job)) {
            search->find(search, a);
            fc_heap_update(&heap, a, c->reach[a]);
        }
    }
}
