/* Parsing the parts of the text that need no scope: numbers, types and tensors. */
#ifndef KERNEL_LITERALS_H
#define KERNEL_LITERALS_H

#include "kernel/graph/graph.h"
#include "kernel/text/lexer.h"

bool at_integer(const lexer *l);
int64_t parse_integer(lexer *l);
double parse_float(lexer *l);

bool at_type(const lexer *l);
/* Names of sizes become the graph's symbols. */
plait_type parse_type(lexer *l, plait_graph *graph);
/* Its data is the lexer's arena's. */
plait_tensor parse_tensor(lexer *l, plait_graph *graph);

#endif
