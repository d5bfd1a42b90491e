// The rule is stated in fresh float64 sums in row order, with ties to the lowest row. A fresh
// sum costs O(m), and on tied data most members contend at most moves, which would make DIANA
// cubic. Three facts each spare those sums:
//
// - Duplicate rows have equal sums, so only the first needs one.
// - So have rows that are at one and the same distance from all others.
// - If no sum of the distances can round, as with counts, the running sums are already exact.
#include "tree/splinter_ties.h"

#include "distance/scan.h"
#include "kernels/reductions.h"

// What has been learned about a row. It stays true in every smaller group.
typedef struct {
    fc_index original;  // a row with the very same distances, maybe itself; FC_NONE if unknown
    double equidistant; // its distance to every other row, if those are all equal; or else NaN
    fc_index last_tie;  // the number of the last tie for which it or a duplicate was summed
} row_facts;

typedef enum { NOT_YET_KNOWN, SUMS_ROUND, SUMS_ARE_EXACT } exactness;

struct fc_tie_breaker {
    row_facts *facts; // by row
    fc_index n_ties;
    double *other_row;
    exactness exactness;
    double distances_summed;
};

fc_tie_breaker *fc_tie_breaker_new(fc_job *job, fc_index n) {
    fc_tie_breaker *ties = FC_NEW(job, fc_tie_breaker, 1);
    row_facts *facts = FC_NEW(job, row_facts, n);
    double *other_row = FC_NEW(job, double, n);
    if (fc_failed(job))
        return NULL;
    for (fc_index i = 0; i < n; i++)
        facts[i] = (row_facts){.original = FC_NONE, .equidistant = NAN};
    *ties =
        (fc_tie_breaker){.facts = facts, .other_row = other_row, .exactness = NOT_YET_KNOWN};
    return ties;
}

static row_facts *facts_of(const fc_splinter *s, fc_index member) {
    return &s->ties->facts[s->members.ids[member]];
}

// From a member's distances, in `s->row`, learns whether it is equidistant, and which later
// contenders are its duplicates.
static void learn_from_row(const fc_splinter *s, fc_index member, double cutoff) {
    const fc_index count = s->members.count;
    row_facts *own = facts_of(s, member);
    s->row[member] = s->row[member == 0 ? 1 : 0]; // so that its own 0 does not count
    const fc_extent others = fc_reductions()->extent(s->row, count);
    s->row[member] = 0;
    if (others.low == others.high)
        own->equidistant = others.low;
    if (others.low > 0)
        return;

    for (fc_index c = member + 1; c < count; c++) {
        row_facts *other = facts_of(s, c);
        if (s->row[c] != 0 || !(s->scores[c] <= cutoff) || other->original != FC_NONE)
            continue;
        fc_block_row(&s->members, s->members.ids[c], s->ties->other_row);
        const bool same = !memcmp(s->row, s->ties->other_row, (size_t)count * sizeof *s->row);
        other->original = same ? own->original : s->members.ids[c];
        if (!fc_proceed(s->job, 0))
            return;
    }
}

// Minus a member's total or, once there is a splinter group, minus its excess.
static double score(const fc_splinter *s, double to_rest, double to_splinter) {
    if (s->n_moved == 0)
        return -to_rest;
    const fc_index others = s->members.count - s->n_moved - 1;
    return -(to_rest / (double)others - to_splinter / (double)s->n_moved);
}

static double fresh_score(const fc_splinter *s, fc_index member, double cutoff) {
    fc_block_row(&s->members, s->members.ids[member], s->row);
    learn_from_row(s, member, cutoff);
    double to_rest = 0, to_splinter = 0;
    for (fc_index c = 0; c < s->members.count; c++) {
        const double stays = !isnan(s->totals[c]); // adding a zero changes no sum
        to_rest += stays * s->row[c];
        to_splinter += (1 - stays) * s->row[c];
    }
    s->ties->distances_summed += (double)s->members.count;
    return score(s, to_rest, to_splinter);
}

typedef struct {
    double large; // a power of two, well above any sum
    _Atomic bool rounds;
} rounding_test;

// A distance that keeps all its digits beside `large` keeps them in every smaller sum.
static void test_rounding(void *context, int worker, fc_index row, fc_range columns,
                          const double *values) {
    (void)worker;
    (void)row;
    rounding_test *test = context;
    const double large = test->large;
    if (test->rounds)
        return;
    for (fc_index c = 0; c < fc_length(columns); c++)
        if (large + values[c] - large != values[c]) {
            test->rounds = true;
            return;
        }
}

// Finding out takes a pass over all distances, which is worth it once ties have cost as much.
static bool sums_are_exact(const fc_splinter *s) {
    const fc_source *source = s->members.source;
    fc_tie_breaker *ties = s->ties;
    if (ties->exactness == NOT_YET_KNOWN &&
        ties->distances_summed > (double)fc_pairs(source->n)) {
        int exponent;
        frexp((double)source->n * s->max_of_source, &exponent);
        rounding_test test = {.large = ldexp(2, exponent)};
        fc_scan(s->job, source, fc_scan_workers(s->job, source), test_rounding, &test);
        ties->exactness = test.rounds ? SUMS_ROUND : SUMS_ARE_EXACT;
    }
    return ties->exactness == SUMS_ARE_EXACT;
}

// Whether a contender is sure to tie with one that has been summed for this move, and so to
// lose to it. `equidistant` is that fact about the last of those.
static bool repeats_a_contender(const fc_splinter *s, fc_index member, double equidistant) {
    row_facts *own = facts_of(s, member);
    if (own->equidistant == equidistant)
        return true;
    if (own->original == FC_NONE)
        own->original = s->members.ids[member];
    row_facts *original = &s->ties->facts[own->original];
    const bool repeats = original->last_tie == s->ties->n_ties;
    original->last_tie = s->ties->n_ties;
    return repeats;
}

fc_index fc_break_tie(const fc_splinter *s, double cutoff) {
    const bool exact = sums_are_exact(s);
    s->ties->n_ties++;
    // The first member always moves. A later one needs a positive excess.
    fc_best best = {s->n_moved == 0 ? INFINITY : 0, FC_NONE};
    double equidistant = NAN;
    for (fc_index c = 0; c < s->members.count; c++) {
        if (!(s->scores[c] <= cutoff))
            continue;
        if (exact) {
            const double to_rest = s->totals[c] - s->to_splinter[c];
            best = fc_better((fc_best){score(s, to_rest, s->to_splinter[c]), c}, best);
        } else if (!repeats_a_contender(s, c, equidistant)) {
            best = fc_better((fc_best){fresh_score(s, c, cutoff), c}, best);
            equidistant = facts_of(s, c)->equidistant;
            if (!fc_proceed(s->job, 0))
                break;
        }
    }
    return best.index;
}
