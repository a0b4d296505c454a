#include "sdk/op/rules.h"
