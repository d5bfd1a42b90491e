// The nearest-neighbour chain (Benzecri 1982, Juan 1982), for complete, average, weighted and
// Ward linkage. O(n^2) time.
//
// Follow nearest neighbours until two are each other's, and merge them. Under these rules a
// union is never nearer to a third cluster than both its parts were, so the rest of the chain
// stays valid. Ties are SciPy's: a chain starts at the lowest slot, and prefers its previous
// link, then the lowest slot.
#include "hierarchy/table.h"

void fc_chain(fc_table *table) {
    const fc_index n = table->n;
    fc_index *chain = FC_NEW(table->job, fc_index, n + 1);
    fc_index length = 0, lowest = 0;
    while (table->n_merges < n - 1 && !fc_failed(table->job)) {
        // Rounding can let a cluster onto the chain twice, and so leave a stale link behind.
        fc_index tip = length > 0 ? chain[length - 1] : FC_NONE;
        fc_index previous = length > 1 ? chain[length - 2] : FC_NONE;
        if (length == 0 || length > n || tip == previous || !fc_is_live(table, tip) ||
            (previous != FC_NONE && !fc_is_live(table, previous))) {
            while (!fc_is_live(table, lowest))
                lowest++;
            chain[0] = tip = lowest, previous = FC_NONE, length = 1;
        }

        fc_best nearest = fc_table_nearest(table, tip, false, previous);
        if (nearest.index == FC_NONE)
            return;
        if (nearest.index == previous) {
            fc_table_merge(table, fc_min(tip, previous), fc_max(tip, previous), nearest.value);
            length -= 2;
        } else {
            chain[length++] = nearest.index;
            if (length % 16 == 0)
                fc_proceed(table->job, 0);
        }
    }
}
