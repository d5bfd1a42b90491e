// The formulas for Booleans, as hooks for metric_loop.h. Each is a rule on a pair's two-by-two
// table, which is counted from packed bits, or summed from 0s and 1s when there are weights or
// missing values.
#pragma once

#include "kernels/metrics.h"

typedef struct {
    vec both, only_x, only_y, neither;
} two_by_two;

STEP(count_words) {
    uvec x = (uvec)f.x, y = (uvec)f.y;
    t->a = (vec)((ivec)t->a + count_bits(x & y));
    t->b = (vec)((ivec)t->b + count_bits(x));
    t->c = (vec)((ivec)t->c + count_bits(y));
}

// From how many features are true in both rows, in x and in y, and how many there are.
FC_INLINE two_by_two from_margins(vec both, vec x, vec y, vec total) {
    return (two_by_two){both, x - both, y - both, total - x - y + both};
}

FC_INLINE two_by_two counted(const tally *t) {
    return from_margins(to_double((ivec)t->a), to_double((ivec)t->b), to_double((ivec)t->c),
                        t->used);
}

STEP(add_flags) {
    vec with_x = f.w * f.x, without_x = f.w - with_x;
    t->a += with_x * f.y;
    t->b += with_x * (1 - f.y);
    t->c += without_x * f.y;
    t->d += without_x * (1 - f.y);
}

FC_INLINE two_by_two summed(const tally *t) { return (two_by_two){t->a, t->b, t->c, t->d}; }

FC_INLINE vec differing(two_by_two c) { return c.only_x + c.only_y; }
FC_INLINE vec agreeing(two_by_two c) { return c.both + c.neither; }
FC_INLINE vec ratio_or_zero(vec a, vec b) { return keep(a != 0, a / b); }

FC_INLINE vec mismatches(two_by_two c) { return differing(c); }
FC_INLINE vec hamming(two_by_two c) { return differing(c) / (differing(c) + agreeing(c)); }
FC_INLINE vec jaccard(two_by_two c) {
    return ratio_or_zero(differing(c), differing(c) + c.both);
}
FC_INLINE vec dice(two_by_two c) { return differing(c) / (2 * c.both + differing(c)); }
FC_INLINE vec rogerstanimoto(two_by_two c) {
    return 2 * differing(c) / (agreeing(c) + 2 * differing(c));
}
FC_INLINE vec russellrao(two_by_two c) {
    return (differing(c) + c.neither) / (differing(c) + agreeing(c));
}
FC_INLINE vec sokalsneath(two_by_two c) {
    return 2 * differing(c) / (c.both + 2 * differing(c));
}
FC_INLINE vec yule(two_by_two c) {
    vec discordant = c.only_x * c.only_y;
    return ratio_or_zero(2 * discordant, c.both * c.neither + discordant);
}

#define BOOLEAN_RULES(Y, X)                                                                    \
    Y(X, hamming)                                                                              \
    Y(X, mismatches)                                                                           \
    Y(X, jaccard)                                                                              \
    Y(X, dice)                                                                                 \
    Y(X, rogerstanimoto)                                                                       \
    Y(X, russellrao)                                                                           \
    Y(X, sokalsneath)                                                                          \
    Y(X, yule)

// Weighted Jaccard keeps SciPy's two sums, to keep its bits.
STEP(add_jaccard) {
    t->a += f.w * absolute_difference(f);
    t->b += f.w * greater(f.x, f.y);
}
FINISH(as_jaccard) { return ratio_or_zero(t->a, t->b); }
