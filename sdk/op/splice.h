/* A group of pointwise nodes as one expression. */
#ifndef PLAIT_SDK_SPLICE_H
#define PLAIT_SDK_SPLICE_H

#include "sdk/base/plugin.h"

/* The expression of the body's first output. Its inputs are the body's, and after those the first
 * result of each node that has no expression, in order. It lasts as long as the body does. NULL on
 * failure. */
plait_expr *plait_splice_body(plait_graph *body);

#endif
