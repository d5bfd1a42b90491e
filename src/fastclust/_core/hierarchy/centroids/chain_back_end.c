// SciPy's nearest-neighbour chain on the index: SciPy's tree, ties included, with no matrix.
//
// The chain needs only each search's winner. Usually one cluster is clearly the nearest. When
// several are within rounding, their distances are replayed in SciPy's arithmetic, and its tie
// rule picks among them. Heights that nearly tie are replayed too, since they will be sorted.
//
// Equal rows are one point of the index, but the chain merges them one by one whenever it meets
// them. Until it has, the point stands for a group of clusters, and has the size of the
// smallest, which is the nearest to any other.
#include "base/gather.h"
#include "hierarchy/centroids/centroids.h"
#include "hierarchy/clusters.h"
#include "hierarchy/replay.h"

typedef struct {
    fc_clusters clusters;
    fc_centroids *centroids;
    fc_replay *replay;
    bool ward_start; // equal rows of unequal weight are at unequal distances from others
    fc_edge *merges;
    fc_index n_merges;
    fc_index next_bulk_search; // when so many points are left

    // By slot.
    fc_index *point;
    fc_index *node; // its cluster's number in the replay
    double *size;
    fc_index *next; // in its group, ascending

    fc_index *first; // by point: the lowest slot of its group

    // The points that are nearly tied for the nearest, and their clusters that are.
    fc_best *tied_points, *tied_slots;
    fc_index n_tied_points;
} back_end;

static double least_size(const back_end *b, fc_index point) {
    const fc_index first = b->first[point];
    if (!b->ward_start) // the group is at most one union, and then single rows
        return b->size[b->next[first] == FC_NONE ? first : b->next[first]];
    double least = INFINITY;
    for (fc_index slot = first; slot != FC_NONE; slot = b->next[slot])
        least = fc_lesser(b->size[slot], least);
    return least;
}

static void merge_in_group(back_end *b, fc_index gone) {
    fc_centroids *c = b->centroids;
    const fc_index point = b->point[gone];
    fc_index *link = &b->first[point];
    while (*link != gone)
        link = &b->next[*link];
    *link = b->next[gone];
    const double size = least_size(b, point);
    const bool costs_rise = c->method == FC_WARD && size != c->at[point].size;
    fc_set_size(c, point, size);
    if (costs_rise) {
        c->n_changes++;
        c->at[point].changed_at = c->n_changes;
        c->at[point].neighbor = FC_NONE;
        fc_points_changed(c->index, &(fc_change){.kept = point, .gone = FC_NONE}, 1);
    }
}

static void follow_renumbering(back_end *b) {
    const fc_centroids *c = b->centroids;
    fc_gather_in_place(c->job, b->first, sizeof *b->first, c->old_number, c->index->count);
    for (fc_index point = 0; point < c->index->count && !fc_failed(c->job); point++)
        for (fc_index slot = b->first[point]; slot != FC_NONE; slot = b->next[slot])
            b->point[slot] = point;
}

static void merge(fc_clusters *clusters, fc_index low, fc_index high, double height) {
    back_end *b = (back_end *)clusters;
    b->merges[b->n_merges++] = (fc_edge){low, high, height};
    b->node[high] = fc_replay_merge(b->replay, b->node[low], b->node[high]);
    b->size[high] += b->size[low];
    if (b->point[low] == b->point[high]) {
        merge_in_group(b, low);
        return;
    }
    const fc_change change = fc_note_merge(b->centroids, b->point[low], b->point[high]);
    fc_unite(b->centroids, &change, 1);
    b->point[high] = change.kept;
    b->first[change.kept] = high;
    if (fc_renumber_centroids(b->centroids))
        follow_renumbering(b);
}

static bool begin_ties(fc_query *query) {
    back_end *b = query->collector->context;
    b->n_tied_points = 0;
    query->limit =
        fc_tie_limit(&b->centroids->index->space, b->centroids->at[query->point].cost);
    return true;
}

static void visit_tie(fc_query *query, fc_best other) {
    back_end *b = query->collector->context;
    other.value = fc_full_cost(b->centroids, query, other);
    if (other.value <= query->limit)
        b->tied_points[b->n_tied_points++] = other;
}

// Adds the clusters of a group that could be the nearest to `own`, and returns the new count.
// Of single rows of one weight, the lowest wins. Under Ward, a cluster that is larger than the
// smallest costs more than the group does, by the ratio of their inverse weights.
static fc_index add_group(back_end *b, fc_index own, fc_best group, fc_index count) {
    const fc_centroids *c = b->centroids;
    const double *inverse_weight = c->index->inverse_weight;
    const double limit = fc_tie_limit(&c->index->space, c->at[own].cost);
    const double numerator = group.value * (inverse_weight[own] + inverse_weight[group.index]);
    double size_of_last_row = 0;
    for (fc_index slot = b->first[group.index]; slot != FC_NONE; slot = b->next[slot]) {
        const bool is_row = b->node[slot] == slot;
        const double size = b->size[slot];
        const bool is_dearer = c->method == FC_WARD && size > c->at[group.index].size &&
                               numerator > limit * (inverse_weight[own] + 0.5 / size);
        if (is_dearer || (is_row && size == size_of_last_row))
            continue;
        b->tied_slots[count++] = (fc_best){group.value, slot};
        if (is_row && !b->ward_start)
            break;
        size_of_last_row = is_row ? size : size_of_last_row;
    }
    return count;
}

// A maximum does not round, so complete linkage needs no replay.
static double exact_distance(back_end *b, fc_index slot, fc_best other) {
    if (b->centroids->method == FC_COMPLETE)
        return fc_height_of(b->centroids, b->point[slot], b->point[other.index], other.value);
    return fc_replay_distance(b->replay, b->node[slot], b->node[other.index]);
}

// Each neighbour that this finds holds until it merges. A filter searches for many points far
// faster than for each in turn, so there it pays to do this again as the lists wear out.
static void search_in_bulk(back_end *b) {
    const fc_neighbor_index *index = b->centroids->index;
    fc_update_neighbors(b->centroids);
    b->next_bulk_search = index->kind == FC_KD_TREE ? 0 : index->live * 4 / 5;
}

static fc_best nearest_outside_group(back_end *b, fc_index slot, fc_index preferred) {
    fc_centroids *c = b->centroids;
    const fc_index own = b->point[slot];
    if (c->index->live <= b->next_bulk_search)
        search_in_bulk(b);
    if (!fc_update_neighbor(c, own))
        return FC_NO_BEST;
    b->tied_points[0] = (fc_best){c->at[own].cost, c->at[own].neighbor};
    b->n_tied_points = 1;
    if (c->at[own].is_tied)
        fc_search_one(c->index, &(fc_collector){b, begin_ties, .visit = visit_tie}, own);
    fc_index count = 0;
    for (fc_index k = 0; k < b->n_tied_points; k++)
        count = add_group(b, own, b->tied_points[k], count);
    if (count == 0) {
        fc_fail(c->job, FC_CHANGED);
        return FC_NO_BEST;
    }
    if (count == 1) {
        const fc_best only = b->tied_slots[0];
        const bool will_merge = only.index == preferred; // or else the height goes unused
        const double height =
            will_merge ? fc_height_of(c, own, b->point[preferred], only.value) : 0;
        return (fc_best){height, only.index};
    }
    fc_best best = FC_NO_BEST;
    for (fc_index k = 0; k < count; k++) {
        const fc_best other = b->tied_slots[k];
        best =
            fc_nearer((fc_best){exact_distance(b, slot, other), other.index}, best, preferred);
    }
    return best;
}

static fc_best nearest(fc_clusters *clusters, fc_index slot, fc_index preferred) {
    back_end *b = (back_end *)clusters;
    const fc_index point = b->point[slot];
    const fc_index first = b->first[point];
    if (b->next[first] == FC_NONE)
        return nearest_outside_group(b, slot, preferred);
    if (preferred != FC_NONE && b->point[preferred] == point)
        return (fc_best){0, preferred};
    return (fc_best){0, first == slot ? b->next[first] : first};
}

static void start_groups(back_end *b, const double *weights) {
    fc_centroids *c = b->centroids;
    const fc_neighbor_index *index = c->index;
    for (fc_index point = 0; point < index->count; point++) {
        b->first[point] = index->row[point];
        for (fc_index row = index->row[point]; row != FC_NONE; row = fc_next_row(index, row)) {
            b->point[row] = point;
            b->node[row] = row;
            b->size[row] = weights ? weights[row] : 1;
            b->next[row] = fc_next_row(index, row);
        }
        fc_set_size(c, point, least_size(b, point));
    }
}

void fc_link_centroids_by_chain(fc_job *job, const fc_source *source,
                                fc_linkage_options options, fc_edge *merges) {
    const fc_index n = source->n;
    back_end b = {
        .clusters = {.job = job, .n = n, .merge = merge, .nearest = nearest},
        .centroids = fc_centroids_new(job, source, options),
        .replay = fc_replay_new(job, source, options),
        .ward_start = options.ward_start,
        .merges = merges,
        .point = FC_NEW(job, fc_index, n),
        .node = FC_NEW(job, fc_index, n),
        .size = FC_NEW(job, double, n),
        .next = FC_NEW(job, fc_index, n),
        .first = FC_NEW(job, fc_index, n),
        .tied_points = FC_NEW(job, fc_best, n),
        .tied_slots = FC_NEW(job, fc_best, n),
    };
    if (fc_failed(job))
        return;
    start_groups(&b, options.weights);
    fc_terms_changed(b.centroids->index);
    search_in_bulk(&b);
    fc_nn_chain(&b.clusters);
    fc_replay_close_heights(b.replay, merges);
}
