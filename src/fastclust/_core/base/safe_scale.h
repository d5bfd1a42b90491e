// Scaling against overflow and underflow.
#pragma once

#include "base/types.h"

// A factor for values of up to this magnitude, after which sums of their squares neither
// overflow nor underflow. It is a power of two, so it changes no digit, and is 1 on usual data.
FC_INLINE double fc_safe_scale(double magnitude) {
    if (magnitude > 0x1p400)
        return 0x1p-600;
    return magnitude < 0x1p-400 ? 0x1p600 : 1;
}
