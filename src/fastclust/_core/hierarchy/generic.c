// Muellner's generic algorithm (arXiv:1109.2378), which always merges the closest pair. It
// serves centroid, median and users' rules, under which a merge can bring clusters closer.
// Typically a few searches a merge.
//
// Each cluster keeps a guess at its nearest higher slot, and a lower bound on that distance in
// a heap. A guess is checked only when it reaches the top. Ties follow the heap, which is
// updated in SciPy's order.
#include "base/disjoint_sets.h"
#include "base/heap.h"
#include "hierarchy/clusters.h"

static void set_guess(fc_clusters *clusters, fc_heap *heap, fc_index *guesses, fc_index slot,
                      fc_best nearest) {
    if (clusters->adopt_bound)
        clusters->adopt_bound(clusters, slot, nearest);
    guesses[slot] = nearest.index;
    fc_heap_update(heap, slot, nearest.value);
}

static void search_again(fc_clusters *clusters, fc_heap *heap, fc_index *guesses,
                         fc_index slot) {
    const fc_best nearest = clusters->tighten_bound(clusters, slot);
    if (!fc_failed(clusters->job))
        set_guess(clusters, heap, guesses, slot, nearest);
}

void fc_generic_linkage(fc_clusters *clusters) {
    fc_job *job = clusters->job;
    const fc_index n = clusters->n;
    fc_best *found = FC_NEW(job, fc_best, n);
    double *bounds = FC_NEW(job, double, n);
    fc_index *guesses = FC_NEW(job, fc_index, n);
    fc_index *merged_into = fc_disjoint_sets_new(job, n);
    if (fc_failed(job))
        return;
    clusters->first_bounds(clusters, found);
    for (fc_index slot = 0; slot < n - 1 && !fc_failed(job); slot++) {
        bounds[slot] = found[slot].value;
        guesses[slot] = found[slot].index;
    }
    fc_heap heap = fc_heap_new(job, bounds, n - 1);
    heap.exact_value = clusters->exact_bound; // the first bounds were exact
    heap.context = clusters;
    heap.tolerance = FC_HEIGHT_ERROR;

    for (fc_index active = n, searches = 0; active > 1 && !fc_failed(job);) {
        const fc_best closest = heap.entries[0];
        const fc_index a = closest.index;
        const fc_index b = fc_find_root(merged_into, guesses[a]);
        if (!clusters->attains_bound(clusters, a, b)) {
            search_again(clusters, &heap, guesses, a);
            if (++searches % 16 == 0)
                fc_proceed(job, 0);
            continue;
        }
        fc_heap_pop(&heap);
        merged_into[a] = b;
        active--;
        clusters->merge(clusters, a, b, closest.value);
        if (fc_failed(job))
            return;
        const fc_index count = clusters->lower_bounds(clusters, b, found);
        for (fc_index k = 0; k < count; k++)
            set_guess(clusters, &heap, guesses, found[k].index, (fc_best){found[k].value, b});
        if (b < n - 1)
            search_again(clusters, &heap, guesses, b);
    }
}
