// A group's rows are the low and the high edge for each feature in turn, then the least spread
// and the greatest lightness. With components, the row of spreads holds instead the component
// that fills each box, or -1.
#include "kernels/boxes.h"

#include "kernels/simd.h"

enum { PER_LEAF = FC_LEAF / LANES, PER_GROUP = FC_FAN / LANES };

typedef enum { POINTS, MEANS, BOUNDED } kind;

FC_INLINE double *group_at(const fc_box_tree *t, fc_index d, fc_index level, fc_index group) {
    return t->groups[level] + group * fc_group_size(d);
}

FC_INLINE double least_of(const vec *values, int count) {
    vec least = values[0];
    UNROLL
    for (int v = 1; v < count; v++)
        least = lesser(values[v], least);
    return least_lane(least);
}

FC_INLINE uint64_t bits_within(const vec *values, int count, double limit) {
    uint64_t bits = 0;
    UNROLL
    for (int v = 0; v < count; v++)
        bits |= (uint64_t)bits_at_most(values[v], splat(limit)) << v * LANES;
    return bits;
}

FC_INLINE void strike_out(vec *values, int count, fc_index lane) {
    UNROLL
    for (int v = 0; v < count; v++)
        values[v] = choose(lane_numbers() + v * LANES == lane, splat(INFINITY), values[v]);
}

static void fit_leaf(const fc_box_tree *t, fc_index leaf, double *box) {
    const fc_index d = t->d, first = leaf * FC_LEAF;
    for (fc_index k = 0; k < d; k++, box += 2 * FC_FAN) {
        vec low = splat(INFINITY), high = -low;
        for (fc_index at = 0; at < FC_LEAF; at += LANES) {
            vec x = load(t->anchors + first * d + k * FC_LEAF + at), error = {0};
            if (t->offsets) {
                vec offset = load(t->offsets + first * d + k * FC_LEAF + at);
                x = choose(load(t->spread + first + at) < INFINITY, x + offset, splat(NAN));
                error = keep(offset != 0, 0x1p-51 * absolute(x));
            }
            low = lesser(x - error, low), high = greater(x + error, high);
        }
        box[0] = least_lane(low), box[FC_FAN] = greatest_lane(high);
    }
    if (!t->offsets)
        return;
    vec spread = splat(INFINITY), lightness = {0};
    for (fc_index at = first; at < first + FC_LEAF; at += LANES) {
        vec own = load(t->spread + at);
        spread = lesser(own, spread);
        lightness = greater(keep(own < INFINITY, load(t->lightness + at)), lightness);
    }
    box[0] = least_lane(spread), box[FC_FAN] = greatest_lane(lightness);
}

static void fit_branch(const double *group, fc_index rows, double *box) {
    for (fc_index r = 0; r < rows; r++) {
        double sign = r % 2 ? -1 : 1;
        vec edges[PER_GROUP];
        for (int v = 0; v < PER_GROUP; v++)
            edges[v] = sign * load(group + r * FC_FAN + v * LANES);
        box[r * FC_FAN] = sign * least_of(edges, PER_GROUP);
    }
}

static double shared_component(const fc_box_tree *t, fc_index level, fc_index box) {
    if (level == 0) {
        const fc_index *labels = t->component + box * FC_LEAF;
        fc_index differences = 0;
        for (int i = 0; i < FC_LEAF; i++)
            differences |= labels[i] ^ labels[0];
        return differences ? -1 : (double)labels[0];
    }
    const double *labels = group_at(t, t->d, level - 1, box) + 2 * t->d * FC_FAN;
    bool same = true;
    for (int i = 0; i < FC_FAN; i++)
        same &= labels[i] == labels[0];
    return same ? labels[0] : -1;
}

static void fit(const fc_box_tree *t, fc_index level, fc_range boxes, fc_index filled,
                bool labels_only) {
    const fc_index d = t->d, rows = t->component ? 2 * d : 2 * d + 2;
    for (fc_index b = boxes.begin; b < boxes.end; b++) {
        double *box = group_at(t, d, level, b / FC_FAN) + b % FC_FAN;
        if (t->component)
            box[2 * d * FC_FAN] = b < filled ? shared_component(t, level, b) : -1;
        if (labels_only)
            continue;
        if (b >= filled) {
            for (fc_index r = 0; r < rows; r++)
                box[r * FC_FAN] = r % 2 == 0 ? INFINITY : r < 2 * d ? -INFINITY : 0;
        } else if (level == 0) {
            fit_leaf(t, b, box);
        } else {
            fit_branch(group_at(t, d, level - 1, b), rows, box);
        }
    }
}

typedef struct {
    const fc_box_tree *tree;
    const fc_query *query;
    const double *anchor, *offset;
    fc_index component;
    double spread, lightness;
    double limit, runner_up;
    fc_best best;
} walker;

FC_INLINE void measure_group(kind how, fc_index d, const walker *w, const double *group,
                             vec bounds[PER_GROUP]) {
    UNROLL
    for (int v = 0; v < PER_GROUP; v++) {
        const double *edge = group + v * LANES;
        vec sum = {0};
        for (fc_index k = 0; k < d; k++, edge += 2 * FC_FAN) {
            double x = w->anchor[k * FC_LEAF];
            vec below = load(edge) - x, above = x - load(edge + FC_FAN);
            if (how != POINTS)
                below -= w->offset[k * FC_LEAF], above += w->offset[k * FC_LEAF];
            vec gap = greater(greater(below, above), splat(0));
            sum += gap * gap;
        }
        bounds[v] =
            how == POINTS
                ? choose(load(edge) == (double)w->component, splat(INFINITY), sum)
                : (sum + (load(edge) + w->spread)) / (load(edge + FC_FAN) + w->lightness);
    }
}

// Features are added in order, so between points this is SciPy's sum to the bit.
FC_INLINE void measure_leaf(kind how, fc_index d, const walker *w, fc_index first,
                            vec costs[PER_LEAF]) {
    const fc_box_tree *t = w->tree;
    UNROLL
    for (int v = 0; v < PER_LEAF; v++)
        costs[v] = (vec){0};
    for (fc_index k = 0; k < d * FC_LEAF; k += FC_LEAF) {
        UNROLL
        for (int v = 0; v < PER_LEAF; v++) {
            vec gap = load(t->anchors + first * d + k + v * LANES) - w->anchor[k];
            if (how != POINTS)
                gap += load(t->offsets + first * d + k + v * LANES) - w->offset[k];
            costs[v] += gap * gap;
        }
    }
    UNROLL
    for (int v = 0; v < PER_LEAF; v++) {
        fc_index at = first + v * LANES;
        vec cost = costs[v];
        if (how != POINTS)
            cost = (cost + (load(t->spread + at) + w->spread)) /
                   (load(t->lightness + at) + w->lightness);
        ivec own = how == POINTS ? iload(t->component + at) == w->component
                                 : lane_numbers() + at == w->query->slot;
        costs[v] = choose(own, splat(INFINITY), lesser(cost, splat(INFINITY)));
    }
}

FC_INLINE void consider(walker *w, fc_best candidate) {
    bool wins = (candidate.value < w->best.value) |
                ((candidate.value == w->best.value) & (candidate.index < w->best.index));
    w->runner_up = fc_lesser(w->runner_up, fc_greater(w->best.value, candidate.value));
    w->best.index ^= (w->best.index ^ candidate.index) & -(fc_index)wins;
    w->best.value = fc_lesser(candidate.value, w->best.value);
    w->limit = fc_lesser(candidate.value * w->query->slack, w->limit);
}

FC_INLINE void read_leaf(kind how, fc_index d, walker *w, fc_index leaf) {
    vec costs[PER_LEAF];
    measure_leaf(how, d, w, leaf * FC_LEAF, costs);
    for (;;) {
        double least = least_of(costs, PER_LEAF);
        fc_index lane = __builtin_ctzll(bits_within(costs, PER_LEAF, least));
        fc_best candidate = {least, leaf * FC_LEAF + lane};
        if (how == BOUNDED) {
            if (least > w->limit)
                return;
            candidate.value = w->query->cost(w->query, candidate.index, w->limit);
            strike_out(costs, PER_LEAF, lane);
        }
        consider(w, candidate);
        if (how == MEANS) {
            uint64_t near = bits_within(costs, PER_LEAF, w->limit);
            if (near & (near - 1)) {
                strike_out(costs, PER_LEAF, lane);
                w->runner_up = fc_lesser(least_of(costs, PER_LEAF), w->runner_up);
            }
        }
        if (how != BOUNDED)
            return;
    }
}

// Starts at the slot's own leaf and climbs, going down into each sibling, nearest first, that
// might hold something better. Boxes may overlap, so centroids are free to move.
FC_INLINE void walk(kind how, fc_index d, const fc_box_tree *t, fc_query *q) {
    const fc_index place = fc_leaf_place(d, q->slot);
    walker w = {t, q, t->anchors + place, .limit = q->horizon, INFINITY, FC_NO_BEST};
    if (how == POINTS)
        w.component = t->component[q->slot];
    else
        w.offset = t->offsets + place, w.spread = t->spread[q->slot],
        w.lightness = t->lightness[q->slot];

    vec above[FC_MAX_LEVELS][PER_GROUP], bounds[PER_GROUP], passed = splat(INFINITY);
    uint64_t own = (uint64_t)q->slot / FC_LEAF;
    fc_index leaves = 1;
    read_leaf(how, d, &w, (fc_index)own);
    for (fc_index top = 0; top < t->levels; top++, own /= FC_FAN) {
        uint64_t group = own / FC_FAN;
        measure_group(how, d, &w, group_at(t, d, top, (fc_index)group), bounds);
        strike_out(bounds, PER_GROUP, own % FC_FAN);
        for (fc_index level = top;;) {
            if (!bits_within(bounds, PER_GROUP, w.limit)) {
                UNROLL
                for (int v = 0; v < PER_GROUP; v++)
                    passed = lesser(bounds[v], passed);
                if (level == top)
                    break;
                memcpy(bounds, above[++level], sizeof bounds);
                group /= FC_FAN;
                continue;
            }
            int lane =
                __builtin_ctzll(bits_within(bounds, PER_GROUP, least_of(bounds, PER_GROUP)));
            fc_index box = (fc_index)group * FC_FAN + lane;
            strike_out(bounds, PER_GROUP, lane);
            if (level == 0) {
                read_leaf(how, d, &w, box), leaves++;
                continue;
            }
            memcpy(above[level--], bounds, sizeof bounds);
            measure_group(how, d, &w, group_at(t, d, level, box), bounds);
            group = (uint64_t)box;
        }
    }
    if (w.best.value > q->horizon)
        w.best = (fc_best){fc_lesser(w.best.value, least_lane(passed)), FC_NONE};
    q->best = w.best, q->runner_up = w.runner_up, q->leaves += leaves;
}

FC_INLINE void walk_as(kind how, const fc_box_tree *t, fc_query *q) {
    switch (t->d) {
    case 2: walk(how, 2, t, q); break;
    case 3: walk(how, 3, t, q); break;
    default: walk(how, t->d, t, q);
    }
}

static void nearest(const fc_box_tree *t, fc_query *q) {
    if (t->component)
        walk_as(POINTS, t, q);
    else if (q->cost)
        walk(BOUNDED, t->d, t, q);
    else
        walk_as(MEANS, t, q);
}

FC_KERNEL_TABLE(boxes) = {fit, nearest};
