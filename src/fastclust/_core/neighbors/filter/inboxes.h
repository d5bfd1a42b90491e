// How a sweep fills candidate lists, and lowers their limits as it goes.
//
// To insert each entry at once would take several unpredictable branches and a cache miss. So
// entries wait in an inbox until there is a bundle. The bundle then waits for one more tile of
// the sweep, while its list is fetched.
//
// A limit may be lowered at any time, to any value: a list ends at its last limit, and whatever
// it has missed is above that. So a late bundle only lets a few more pairs pass.
#pragma once

#include "neighbors/filter/state.h"

typedef struct {
    double entries[FC_BUNDLE];
} fc_bundle;

// For each list, by row or by column.
typedef struct {
    float *limit;
    int16_t *count; // apart from the bundles, so that it stays in the cache
    fc_bundle *bundle;
} fc_inboxes;

// A bundle on its way to the list of the point that has this copy.
typedef struct {
    fc_bundle bundle;
    double *list;
    float *limit;
    const fc_copy *copy;
} fc_delivery;

// A tile brings each column at most a bundle of entries, and each row several.
typedef struct {
    int count;
    fc_delivery items[FC_FILTER_COLUMNS + FC_FILTER_ROWS * FC_FILTER_COLUMNS / FC_BUNDLE];
} fc_deliveries;

_Static_assert((int)FC_FILTER_ROWS <= FC_BUNDLE, "a tile must not fill a column's inbox twice");

// Keeps an entry if it is wanted, with no branch. True if that fills the inbox, which must then
// be sent.
FC_INLINE bool fc_post(fc_inboxes inboxes, fc_index k, double entry, bool is_wanted) {
    const int count = inboxes.count[k] + is_wanted;
    inboxes.bundle[k].entries[inboxes.count[k]] = entry;
    inboxes.count[k] = (int16_t)(count % FC_BUNDLE);
    return count == FC_BUNDLE;
}

FC_INLINE void fc_send(const fc_filter_state *f, fc_deliveries *deliveries, fc_inboxes inboxes,
                       fc_index k, double *list, const fc_copy *copy) {
    deliveries->items[deliveries->count++] =
        (fc_delivery){inboxes.bundle[k], list, &inboxes.limit[k], copy};
    for (int at = 0; at < f->list_length; at += 8)
        __builtin_prefetch(list + at, 1);
    __builtin_prefetch(copy);
}

// Inserts the bundles that have been sent, and lowers the limits of their lists, which have met
// about this share of the points that matter.
void fc_deliver(const fc_filter_search *s, fc_deliveries *deliveries, double share);

// Empties a list's inbox, and ends the list at the limit with which it was made.
void fc_close_list(const fc_filter_state *f, double *list, fc_inboxes inboxes, fc_index k);
