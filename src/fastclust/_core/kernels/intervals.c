#include "kernels/intervals.h"

#include "kernels/simd.h"

// The cost of joining a right part to the LANES left parts from `begin` on, by Ward's formula,
// less the right part's own. It is infinite past `last`, and for a cluster with no rows.
FC_INLINE vec joined_costs(const fc_interval_search *s, fc_index begin, fc_index last,
                           fc_index end) {
    const vec weights = load(s->left.weights + begin);
    const vec distances = load(s->left.offsets + begin) + s->right.offsets[end];
    const double weight = s->right.weights[end];
    const vec increase = weights * weight / (weights + weight) * (distances * distances);
    const vec costs = lesser(load(s->left.costs + begin) + increase, splat(INFINITY));
    return choose(lane_numbers() <= last - begin, costs, splat(INFINITY));
}

FC_INLINE fc_best best_begin(const fc_interval_search *s, fc_index first, fc_index last,
                             fc_index end) {
    vec least = joined_costs(s, first, last, end);
    if (last - first < LANES) {
        const double cost = least_lane(least);
        return (fc_best){cost, first + first_bit(bits_at_most(least, splat(cost)))};
    }
    vec steps = splat(0); // from `first` to the vector that has each lane's least
    for (fc_index begin = first + LANES; begin <= last; begin += LANES) {
        const vec costs = joined_costs(s, begin, last, end);
        steps = choose(costs < least, splat((double)(begin - first)), steps);
        least = lesser(costs, least);
    }
    const double cost = least_lane(least);
    steps += __builtin_convertvector(lane_numbers(), vec);
    return (fc_best){
        cost, first + (fc_index)least_lane(choose(least == cost, steps, splat(INFINITY)))};
}

static void solve(const fc_interval_search *original, fc_range ends, fc_index stride) {
    const fc_interval_search s = *original;
    for (fc_index end = ends.begin + stride - 1; end < ends.end; end += 2 * stride) {
        const fc_index first = end >= stride ? s.best_begins[end - stride] : 0;
        const fc_index last =
            end + stride < s.n_right ? s.best_begins[end + stride] : s.n_left - 1;
        const fc_best best = best_begin(&s, first, last, end);
        s.best_costs[end] = best.value + s.right.costs[end];
        s.best_begins[end] = best.index;
    }
}

FC_KERNEL_TABLE(intervals) = {solve};
