// The nearest-neighbour chain (Benzecri 1982, Juan 1982), in about three searches a merge.
//
// Follow nearest neighbours until two are each other's, and merge them. Under a reducible
// method the rest of the chain stays valid. Ties are SciPy's: a chain starts at the lowest
// slot, and prefers its previous link, then the lowest slot.
#include "hierarchy/clusters.h"

void fc_nn_chain(fc_clusters *clusters) {
    fc_job *job = clusters->job;
    const fc_index n = clusters->n;
    fc_index *chain = FC_NEW(job, fc_index, n + 1);
    bool *is_merged = FC_ZEROS(job, bool, n);
    fc_index length = 0;
    fc_index lowest = 0;
    fc_index searches = 0;
    for (fc_index active = n; active > 1 && !fc_failed(job);) {
        fc_index tip = length > 0 ? chain[length - 1] : FC_NONE;
        fc_index previous = length > 1 ? chain[length - 2] : FC_NONE;

        // Rounding can let a cluster onto the chain twice, and so leave a stale link behind.
        const bool is_usable = length > 0 && length <= n && tip != previous &&
                               !is_merged[tip] && (previous == FC_NONE || !is_merged[previous]);
        if (!is_usable) {
            if (length > n) // only distances that change can lead round in a circle
                fc_fail(job, FC_CHANGED);
            while (is_merged[lowest])
                lowest++;
            chain[0] = lowest;
            length = 1;
            tip = lowest;
            previous = FC_NONE;
        }

        const fc_best nearest = clusters->nearest(clusters, tip, previous);
        if (fc_failed(job))
            return;
        if (nearest.index == previous) {
            const fc_index lower = fc_min(tip, previous);
            clusters->merge(clusters, lower, fc_max(tip, previous), nearest.value);
            is_merged[lower] = true;
            active--;
            length -= 2;
        } else {
            chain[length++] = nearest.index;
        }
        if (++searches % 32 == 0)
            fc_proceed(job, 0);
    }
}
