// Ward, complete and average linkage. Under these a union is never nearer to a third cluster
// than both its parts were (Bruynooghe's reducibility), so two clusters that are each other's
// nearest may merge at any time, and a neighbour stays the nearest until it merges.
//
// Rounds merge every such pair at once and search in parallel. Growing gaps or a hub can leave
// a round with few pairs; then the nearest-neighbour chain, which needs about three searches a
// merge on any data, takes over for a while. Either way there are O(n) searches in all.
//
// Slots are taken in order, and one merges with its neighbour if that has nothing nearer.
#include "vector/search.h"

static bool can_merge(const fc_clusters *c, fc_index slot) {
    return c->reach[c->neighbour[slot]] >= c->reach[slot];
}

// Returns whether the round was worth its searches.
static bool run_round(fc_search *search, fc_index *slots, fc_index *count, fc_pair *pairs) {
    fc_clusters *c = search->clusters;
    const fc_index start = c->n_merges;
    search->find_all(search);
    if (fc_failed(c->job))
        return true;
    fc_index live = 0, searches = 0, merges = 0;
    for (fc_index k = 0; k < *count; k++) {
        slots[live] = slots[k];
        live += c->born[slots[k]] != FC_DEAD;
    }
    for (fc_index k = 0; k < live; k++) {
        fc_index a = slots[k];
        searches += c->seen[a] == start;
        if (c->born[a] <= start && (c->born[c->neighbour[a]] <= start) & can_merge(c, a))
            pairs[merges++] = fc_clusters_link(c, a);
    }
    *count = live;
    search->merge(search, pairs, merges);
    fc_advance(c->job, merges);
    return searches + live / 16 <= search->patience * merges;
}

static bool make_current(fc_search *search, fc_index slot) {
    if (!fc_is_current(search->clusters, slot))
        search->find(search, slot);
    return !fc_failed(search->clusters->job);
}

static void run_chain(fc_search *search, fc_index *chain, fc_index goal) {
    fc_clusters *c = search->clusters;
    for (fc_index length = 0, first = 0; fc_live(c) > goal;) {
        // Rounding can put a slot on the chain twice, so it might be dead or the chain full.
        while (length > 0 && c->born[chain[length - 1]] == FC_DEAD)
            length--;
        if (length == 0 || length > c->count) {
            while (c->born[first] == FC_DEAD)
                first++;
            chain[0] = first, length = 1;
        }
        fc_index a = chain[length - 1];
        if (!make_current(search, a) || !make_current(search, c->neighbour[a]))
            return;
        if (!can_merge(c, a)) {
            chain[length++] = c->neighbour[a];
            continue;
        }
        fc_pair pair = fc_clusters_link(c, a);
        search->merge(search, &pair, 1);
        fc_advance(c->job, 1);
        length--;
    }
}

void fc_merge_reciprocal(fc_search *search, fc_index goal) {
    fc_clusters *c = search->clusters;
    fc_index count = c->count;
    fc_index *slots = FC_NEW(c->job, fc_index, count);
    fc_index *chain = FC_NEW(c->job, fc_index, count + 1);
    fc_pair *pairs = FC_NEW(c->job, fc_pair, count / 2);
    for (fc_index k = 0; k < count && slots; k++)
        slots[k] = k;
    while (fc_live(c) > goal && fc_proceed(c->job, 0))
        if (!run_round(search, slots, &count, pairs))
            run_chain(search, chain, fc_max(goal, fc_live(c) - fc_live(c) / 4));
}
