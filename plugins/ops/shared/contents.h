#include "sdk/op/contents.h"
