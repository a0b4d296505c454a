#include "sdk/op/upgrade.h"
