// One walk serves every search. The kind of cost and the result set are constants in it, so
// each pairing is compiled on its own.
#include "kernels/kd_walk.h"

#include "kernels/insertion.h"
#include "kernels/kd_boxes.h"

typedef enum { DISTANCE, OTHER_COMPONENT, CENTROID } cost_kind;

typedef enum {
    NEAREST,    // the best two
    SHORT_LIST, // the expected number of neighbours and a few more, kept in registers
    LONG_LIST,  // the same, in memory
    VISITOR,    // the collector's own
} result_set;

enum { SHORT_LENGTH = 16, SPARE_ENTRIES = 4 };

// The walk waits on each sum, and a compiler may drop the addition of -0, but not that of 0.
#define EMPTY_SUM (-(vec){0})

// The walk's variables, kept apart from the query so that they can stay in registers.
typedef struct {
    const fc_kd_nodes *tree;
    fc_query *query;
    fc_index point;
    const double *anchor, *offset;
    fc_index stride; // between their features
    fc_index component;
    double core, variance, inverse_weight;
    double least_variance; // 0 hides the radii, which only a reverse search heeds

    double limit;
    fc_best_two nearest;
    vec *list;
    int list_vectors;
} walker;

FC_INLINE uint64_t bits_within(const vec *values, int count, double limit) {
    uint64_t bits = 0;
    UNROLL
    for (int v = 0; v < count; v++)
        bits |= (uint64_t)bits_at_most(values[v], splat(limit)) << v * LANES;
    return bits;
}

FC_INLINE int lane_of_least(const vec *values, int count, double least) {
    return __builtin_ctzll(bits_within(values, count, least));
}

FC_INLINE void strike_out(vec *values, int count, fc_index lane) {
    UNROLL
    for (int v = 0; v < count; v++)
        values[v] = choose(lane_numbers() + v * LANES == lane, splat(INFINITY), values[v]);
}

FC_INLINE vec scaled_square(const fc_kd_nodes *t, fc_index k, vec step) {
    if (t->scales)
        step *= t->scales[k];
    return step * step;
}

FC_INLINE vec centroid_cost(const walker *w, vec square, vec variance, vec inverse_weight) {
    variance = greater(variance, splat(w->least_variance));
    return (square + (variance + w->variance)) / (inverse_weight + w->inverse_weight);
}

// Lower bounds on the costs in each box of a group.
FC_INLINE void measure_group(cost_kind kind, fc_index d, const walker *w, fc_index level,
                             fc_index group, vec bounds[PER_GROUP]) {
    UNROLL
    for (int v = 0; v < PER_GROUP; v++) {
        const double *row = group_at(w->tree, d, level, group) + v * LANES;
        vec sum = EMPTY_SUM;
        for (fc_index k = 0; k < d; k++, row += 2 * FC_FAN) {
            const double x = w->anchor[k * w->stride];
            vec below = load(row) - x;
            vec above = x - load(row + FC_FAN);
            if (kind == CENTROID) {
                below -= w->offset[k * w->stride];
                above += w->offset[k * w->stride];
            }
            // NaN, which another thread may write, must not become 0 and open an empty box.
            sum += scaled_square(w->tree, k, greater(splat(0), greater(below, above)));
        }
        if (kind == CENTROID)
            sum = centroid_cost(w, sum, load(row), load(row + FC_FAN));
        if (kind == OTHER_COMPONENT)
            sum = choose(load(row + FC_FAN) == (double)w->component, splat(INFINITY),
                         greater(greater(load(row), splat(w->core)), sum));
        bounds[v] = lesser(sum, splat(INFINITY)); // not NaN, even if a scale is 0
    }
}

// Features are added in order, so a plain squared distance has SciPy's bits.
FC_INLINE void measure_leaf(cost_kind kind, fc_index d, const walker *w, fc_index first,
                            vec costs[PER_LEAF]) {
    const fc_kd_nodes *t = w->tree;
    UNROLL
    for (int v = 0; v < PER_LEAF; v++)
        costs[v] = EMPTY_SUM;
    for (fc_index k = 0; k < d; k++) {
        UNROLL
        for (int v = 0; v < PER_LEAF; v++) {
            const fc_index place = first * d + k * FC_LEAF + v * LANES;
            vec step = load(t->anchors + place) - w->anchor[k * w->stride];
            if (kind == CENTROID)
                step += load(t->offsets + place) - w->offset[k * w->stride];
            costs[v] += scaled_square(t, k, step);
        }
    }
    UNROLL
    for (int v = 0; v < PER_LEAF; v++) {
        const fc_index at = first + v * LANES;
        vec cost = costs[v];
        if (kind == CENTROID)
            cost = centroid_cost(w, cost, load(t->variance + at), load(t->inverse_weight + at));
        if (kind == OTHER_COMPONENT && t->core)
            cost = greater(greater(load(t->core + at), splat(w->core)), cost);
        const ivec is_own = kind == OTHER_COMPONENT ? iload(t->component + at) == w->component
                                                    : lane_numbers() + at == w->point;
        costs[v] = choose(is_own, splat(INFINITY), lesser(cost, splat(INFINITY)));
    }
}

FC_INLINE void keep_nearest(walker *w, fc_index first, vec costs[PER_LEAF]) {
    const double least = least_of_vectors(costs, PER_LEAF);
    const int lane = lane_of_least(costs, PER_LEAF, least);
    fc_best *best = &w->nearest.best;
    const bool wins = least < best->value; // with no branch, which could not be predicted
    best->index ^= (best->index ^ (first + lane)) & -(fc_index)wins;
    w->nearest.runner_up = fc_lesser(w->nearest.runner_up, fc_greater(best->value, least));
    best->value = fc_lesser(least, best->value);
    w->limit = fc_lesser(least * w->query->collector->slack, w->limit);

    const uint64_t near = bits_within(costs, PER_LEAF, w->limit);
    if (near & (near - 1)) {
        strike_out(costs, PER_LEAF, lane);
        w->nearest.runner_up =
            fc_lesser(least_of_vectors(costs, PER_LEAF), w->nearest.runner_up);
    }
}

FC_INLINE void extend_list(result_set result, walker *w, fc_index first, vec costs[PER_LEAF]) {
    double entries[FC_LEAF];
    UNROLL
    for (int v = 0; v < PER_LEAF; v++) {
        const ivec bits = (ivec)greater(costs[v], splat(FC_LEAST_ENTRY)) & ~FC_NUMBER_MASK;
        store(entries + v * LANES, (vec)(bits | (lane_numbers() + (first + v * LANES))));
    }
    uint64_t near = bits_within(costs, PER_LEAF, w->limit);
    if (result == SHORT_LIST) {
        vec list[SHORT_LENGTH / LANES];
        memcpy(list, w->list, sizeof list);
        for (; near; near &= near - 1)
            insert_entry(list, SHORT_LENGTH / LANES, entries[__builtin_ctzll(near)]);
        memcpy(w->list, list, sizeof list);
    } else {
        for (; near; near &= near - 1)
            insert_entry(w->list, w->list_vectors, entries[__builtin_ctzll(near)]);
    }
    const double last_wanted = ((const double *)w->list)[w->query->collector->expected - 1];
    w->limit = fc_lesser(last_wanted * (1 + 0x1p-18), w->limit);
}

FC_INLINE void visit_leaf(walker *w, fc_index first, vec costs[PER_LEAF]) {
    fc_query *query = w->query;
    // Ranking a leaf pays only while a few candidates can lower the limit.
    const fc_index expected = query->collector->expected;
    const bool nearest_first = expected > 0 && expected <= FC_LONGEST_LIST;
    double values[FC_LEAF];
    memcpy(values, costs, sizeof values);
    for (uint64_t near = bits_within(costs, PER_LEAF, w->limit); near;) {
        int lane = __builtin_ctzll(near);
        if (nearest_first) {
            lane = lane_of_least(costs, PER_LEAF, least_of_vectors(costs, PER_LEAF));
            strike_out(costs, PER_LEAF, lane);
        }
        query->collector->visit(query, (fc_best){values[lane], first + lane});
        near &= ~(UINT64_C(1) << lane);
        if (query->limit < w->limit) {
            w->limit = query->limit;
            near &= bits_within(costs, PER_LEAF, w->limit);
        }
    }
}

FC_INLINE void read_leaf(cost_kind kind, result_set result, fc_index d, walker *w,
                         fc_index leaf) {
    vec costs[PER_LEAF];
    measure_leaf(kind, d, w, leaf * FC_LEAF, costs);
    if (result == NEAREST)
        keep_nearest(w, leaf * FC_LEAF, costs);
    else if (result == VISITOR)
        visit_leaf(w, leaf * FC_LEAF, costs);
    else
        extend_list(result, w, leaf * FC_LEAF, costs);
}

// For a row from outside: follows the nearest boxes down from the root.
FC_INLINE fc_index likely_leaf(fc_index d, const walker *w) {
    fc_index box = 0;
    for (fc_index level = w->tree->levels - 1; level >= 0; level--) {
        vec bounds[PER_GROUP];
        measure_group(DISTANCE, d, w, level, box, bounds);
        box = box * FC_FAN +
              lane_of_least(bounds, PER_GROUP, least_of_vectors(bounds, PER_GROUP));
    }
    return box;
}

// Starts at the query's own leaf and climbs, going down into each sibling, nearest first, that
// is within the limit. Boxes may overlap, so centroids are free to move. Returns the number of
// leaves read, and in `pruned` a lower bound on the costs in all the others.
FC_INLINE fc_index walk(cost_kind kind, result_set result, fc_index d, walker *w,
                        double *pruned) {
    vec waiting[FC_MAX_LEVELS][PER_GROUP]; // the bounds of the groups above this one
    vec bounds[PER_GROUP];
    vec least_pruned = splat(INFINITY);
    const bool is_outside = kind == DISTANCE && w->point == FC_NONE;
    uint64_t own = is_outside ? (uint64_t)likely_leaf(d, w) : (uint64_t)w->point / FC_LEAF;
    fc_index leaves = 1;
    read_leaf(kind, result, d, w, (fc_index)own);
    for (fc_index top = 0; top < w->tree->levels; top++, own /= FC_FAN) {
        if (kind == OTHER_COMPONENT && w->limit < w->core) { // which no cost is below
            least_pruned = splat(w->core);
            break;
        }
        uint64_t group = own / FC_FAN;
        measure_group(kind, d, w, top, (fc_index)group, bounds);
        strike_out(bounds, PER_GROUP, own % FC_FAN);
        for (fc_index level = top;;) {
            if (!bits_within(bounds, PER_GROUP, w->limit)) {
                UNROLL
                for (int v = 0; v < PER_GROUP; v++)
                    least_pruned = lesser(bounds[v], least_pruned);
                if (level == top)
                    break;
                level++;
                memcpy(bounds, waiting[level], sizeof bounds);
                group /= FC_FAN;
                continue;
            }
            const int lane =
                lane_of_least(bounds, PER_GROUP, least_of_vectors(bounds, PER_GROUP));
            const fc_index box = (fc_index)group * FC_FAN + lane;
            strike_out(bounds, PER_GROUP, lane);
            if (level == 0) {
                read_leaf(kind, result, d, w, box);
                leaves++;
                continue;
            }
            memcpy(waiting[level], bounds, sizeof bounds);
            level--;
            measure_group(kind, d, w, level, box, bounds);
            group = (uint64_t)box;
        }
    }
    *pruned = least_lane(least_pruned);
    return leaves;
}

FC_INLINE walker new_walker(cost_kind kind, const fc_kd_nodes *t, fc_query *query,
                            const double *row) {
    const fc_index at = query->point;
    walker w = {.tree = t,
                .query = query,
                .point = at,
                .anchor = row,
                .stride = 1,
                .limit = fc_lesser(query->limit, DBL_MAX), // infinity marks what is struck out
                .nearest = FC_NO_BEST_TWO};
    if (kind != DISTANCE || at != FC_NONE) {
        w.anchor = t->anchors + fc_leaf_place(t->d, at);
        w.stride = FC_LEAF;
    }
    if (kind == OTHER_COMPONENT) {
        w.component = t->component[at];
        w.core = t->core ? t->core[at] : 0;
    }
    if (kind == CENTROID) {
        w.offset = t->offsets + fc_leaf_place(t->d, at);
        w.variance = fc_greater(t->variance[at], 0);
        w.inverse_weight = t->inverse_weight[at];
        w.least_variance = query->collector->is_reverse ? -INFINITY : 0;
    }
    return w;
}

// Unrolls the loops over features for the plane and for space.
FC_INLINE fc_index walk_unrolled(cost_kind kind, result_set result, walker *w, double *pruned) {
    switch (w->tree->d) {
    case 2: return walk(kind, result, 2, w, pruned);
    case 3: return walk(kind, result, 3, w, pruned);
    default: return walk(kind, result, w->tree->d, w, pruned);
    }
}

FC_INLINE fc_index find_nearest(cost_kind kind, const fc_kd_nodes *t, fc_query *query,
                                const double *row) {
    walker w = new_walker(kind, t, query, row);
    double pruned;
    const fc_index leaves = walk_unrolled(kind, NEAREST, &w, &pruned);
    fc_best *best = &w.nearest.best;
    if (best->value > query->limit || best->index == FC_NONE)
        *best = (fc_best){fc_lesser(best->value, pruned), FC_NONE};
    query->nearest = w.nearest;
    query->limit = w.limit;
    return leaves;
}

FC_INLINE fc_index visit_all(cost_kind kind, const fc_kd_nodes *t, fc_query *query,
                             const double *row) {
    walker w = new_walker(kind, t, query, row);
    double pruned;
    return walk(kind, VISITOR, t->d, &w, &pruned);
}

FC_INLINE double squared_distance(const walker *w, fc_index point) {
    const fc_kd_nodes *t = w->tree;
    const double *anchor = t->anchors + fc_leaf_place(t->d, point);
    double sum = 0;
    for (fc_index k = 0; k < t->d; k++) {
        double step = anchor[k * FC_LEAF] - w->anchor[k * w->stride];
        if (t->scales)
            step *= t->scales[k];
        sum += step * step;
    }
    return sum;
}

// Lists the expected neighbours first, so that the collector sees few others, and in order. If
// it wants more than the list is sure to hold, the query starts afresh.
static fc_index visit_by_list(const fc_kd_nodes *t, fc_query *query, const double *row) {
    const fc_collector *collector = query->collector;
    const int length = (int)fc_round_up(collector->expected + SPARE_ENTRIES, SHORT_LENGTH);
    vec list[FC_LONGEST_LIST / LANES];
    walker w = new_walker(DISTANCE, t, query, row);
    w.list = list;
    w.list_vectors = length / LANES;
    for (int v = 0; v < w.list_vectors; v++)
        list[v] = splat(INFINITY);
    double pruned;
    const fc_index leaves = length == SHORT_LENGTH
                                ? walk_unrolled(DISTANCE, SHORT_LIST, &w, &pruned)
                                : walk(DISTANCE, LONG_LIST, t->d, &w, &pruned);

    const double *entries = (const double *)list;
    for (int k = 0; k < length && fc_entry_cost(entries[k]) <= w.limit; k++) {
        const fc_index point = fc_entry_number(entries[k]);
        const double cost = squared_distance(&w, point);
        if (cost <= query->limit)
            collector->visit(query, (fc_best){cost, point});
    }
    const double limit = fc_lesser(query->limit, DBL_MAX);
    if (limit <= w.limit && limit < fc_entry_cost(entries[length - 1]))
        return leaves;
    collector->begin(query);
    query->limit = fc_lesser(query->limit, limit);
    return leaves + visit_all(DISTANCE, t, query, row);
}

static fc_index search(const fc_kd_nodes *t, fc_query *query, const double *row) {
    const fc_collector *collector = query->collector;
    if (t->offsets)
        return collector->visit ? visit_all(CENTROID, t, query, row)
                                : find_nearest(CENTROID, t, query, row);
    if (t->component && query->point != FC_NONE)
        return collector->visit ? visit_all(OTHER_COMPONENT, t, query, row)
                                : find_nearest(OTHER_COMPONENT, t, query, row);
    if (!collector->visit)
        return find_nearest(DISTANCE, t, query, row);
    if (collector->expected > 0 && collector->expected + SPARE_ENTRIES <= FC_LONGEST_LIST)
        return visit_by_list(t, query, row);
    return visit_all(DISTANCE, t, query, row);
}

FC_KERNEL_TABLE(kd_walk) = {fit, search};
