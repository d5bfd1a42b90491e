// Centroid and median linkage with free ties. A union may be nearer to a third cluster than its
// parts were, so only the closest pair of all may merge. After Muellner (arXiv:1109.2378), with
// a search in place of a stored row; typically two searches a merge.
//
// Every union searches at once. So of any two clusters, the one that searched later holds a
// cost no greater than theirs, and the least cost held, if current, is the least of all. Ties
// follow the heap.
#include "base/heap.h"
#include "hierarchy/centroids/centroids.h"

// Merges until one cluster is left or the points are renumbered. Returns where the next merge
// goes.
static fc_edge *merge_closest(fc_centroids *c, fc_edge *merges) {
    const fc_neighbor_index *index = c->index;
    double *costs = FC_NEW(c->job, double, index->count);
    for (fc_index point = 0; point < index->count && !fc_failed(c->job); point++)
        costs[point] = c->at[point].cost;
    fc_heap heap = fc_heap_new(c->job, costs, index->count);
    while (index->live > 1 && !fc_failed(c->job) && !fc_renumber_centroids(c)) {
        fc_index a = heap.entries[0].index;
        if (fc_is_current(c, a)) {
            const fc_index b = c->at[a].neighbor;
            const double height = fc_height_of(c, a, b, c->at[a].cost);
            *merges++ = (fc_edge){index->row[a], index->row[b], height};
            const fc_change merge = fc_note_merge(c, a, b);
            fc_unite(c, &merge, 1);
            fc_heap_update(&heap, merge.gone, INFINITY);
            a = merge.kept;
        }
        if (index->live > 1 && fc_update_neighbor(c, a))
            fc_heap_update(&heap, a, c->at[a].cost);
    }
    return merges;
}

void fc_link_centroids_by_closest_pair(fc_job *job, const fc_source *source,
                                       fc_linkage_options options, fc_edge *merges) {
    fc_centroids *c = fc_centroids_new(job, source, options);
    if (!c)
        return;
    merges += fc_merge_duplicates(c, merges);
    fc_terms_changed(c->index);
    fc_update_neighbors(c);
    while (c->index->live > 1 && !fc_failed(job)) {
        const void *mark = fc_mark(job);
        merges = merge_closest(c, merges);
        fc_release(job, mark);
    }
}
