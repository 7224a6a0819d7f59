// Goodput on a wire that loses packets.
#pragma once

#include "302-qp-states/bench/session.h"

extern const struct experiment loss;
