#include "sdk/op/compose.h"
