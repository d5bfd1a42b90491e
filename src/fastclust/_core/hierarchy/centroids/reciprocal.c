// Ward, complete and average linkage with free ties. These methods are reducible, so reciprocal
// nearest neighbours may merge at any time, and a neighbour stays the nearest until it merges.
//
// Rounds merge every such pair at once and search in parallel. Growing gaps or a hub can leave
// a round with few pairs. Then the nearest-neighbour chain, which needs about three searches a
// merge on any data, takes over for a while. Either way there are O(n) searches in all.
//
// Points are taken in order, and one merges with its neighbour if that has nothing nearer.
#include "base/gather.h"
#include "hierarchy/centroids/centroids.h"

typedef struct {
    fc_centroids *centroids;
    fc_edge *next_merge;
    double *height; // by point: of its last merge
    fc_index *live; // the points that were live when the last round began
    fc_index n_live;
    fc_change *pairs;
    fc_index *chain;
} state;

static bool is_live(const fc_centroids *c, fc_index point) {
    return c->at[point].changed_at != FC_MERGED;
}

static bool can_merge(const fc_centroids *c, fc_index point) {
    return c->at[c->at[point].neighbor].cost >= c->at[point].cost;
}

static fc_change record_merge(state *s, fc_index a) {
    fc_centroids *c = s->centroids;
    const fc_index b = c->at[a].neighbor;
    const double parts = fc_greater(s->height[a], s->height[b]);
    // Rounding must not sort a cluster before its parts.
    const double height = fc_greater(fc_height_of(c, a, b, c->at[a].cost), parts);
    *s->next_merge++ = (fc_edge){c->index->row[a], c->index->row[b], height};
    const fc_change merge = fc_note_merge(c, a, b);
    s->height[merge.kept] = height;
    return merge;
}

// Returns whether the round was worth its searches.
static bool run_round(state *s) {
    fc_centroids *c = s->centroids;
    const fc_index start = c->n_changes;
    fc_update_neighbors(c);
    if (fc_failed(c->job))
        return true;
    fc_index n_live = 0;
    for (fc_index k = 0; k < s->n_live; k++) {
        s->live[n_live] = s->live[k];
        n_live += is_live(c, s->live[k]);
    }
    s->n_live = n_live;
    fc_index searches = 0;
    fc_index merges = 0;
    for (fc_index k = 0; k < n_live; k++) {
        const fc_index a = s->live[k];
        searches += c->at[a].searched_at == start;
        if (c->at[a].changed_at <= start &&
            (c->at[c->at[a].neighbor].changed_at <= start) & can_merge(c, a))
            s->pairs[merges++] = record_merge(s, a);
    }
    fc_unite(c, s->pairs, merges);
    // How many searches in bulk cost as much as finding one merge on its own.
    const fc_index patience = c->index->kind == FC_KD_TREE ? 16 : 64;
    return merges > 0 && searches + n_live / 16 <= patience * merges;
}

static void run_chain(state *s, fc_index goal) {
    fc_centroids *c = s->centroids;
    fc_index *chain = s->chain;
    const fc_index *first = s->live;
    for (fc_index length = 0; c->index->live > goal;) {
        // Rounding can put a point on the chain twice, so the tip might have merged.
        while (length > 0 && !is_live(c, chain[length - 1]))
            length--;
        if (length == 0 || length > s->n_live) {
            while (!is_live(c, *first))
                first++;
            chain[0] = *first;
            length = 1;
        }
        const fc_index a = chain[length - 1];
        if (!fc_update_neighbor(c, a) || !fc_update_neighbor(c, c->at[a].neighbor))
            return;
        if (can_merge(c, a)) {
            const fc_change merge = record_merge(s, a);
            fc_unite(c, &merge, 1);
            length--;
        } else {
            chain[length++] = c->at[a].neighbor;
        }
    }
}

static void list_all_points(state *s) {
    s->n_live = s->centroids->index->count;
    for (fc_index point = 0; point < s->n_live && !fc_failed(s->centroids->job); point++)
        s->live[point] = point;
}

void fc_link_centroids_by_rounds(fc_job *job, const fc_source *source,
                                 fc_linkage_options options, fc_edge *merges) {
    fc_centroids *c = fc_centroids_new(job, source, options);
    if (!c)
        return;
    const fc_index n = c->index->count;
    state s = {.centroids = c,
               .next_merge = merges + fc_merge_duplicates(c, merges),
               .height = FC_ZEROS(job, double, n),
               .live = FC_NEW(job, fc_index, n),
               .pairs = FC_NEW(job, fc_change, n / 2),
               .chain = FC_NEW(job, fc_index, n + 1)};
    list_all_points(&s);
    fc_terms_changed(c->index);
    while (c->index->live > 1 && fc_proceed(job, 0)) {
        if (fc_renumber_centroids(c)) {
            list_all_points(&s);
            fc_gather_in_place(job, s.height, sizeof(double), c->old_number, s.n_live);
        }
        if (!run_round(&s))
            run_chain(&s, fc_max(c->index->live * 3 / 4, 1));
    }
}
