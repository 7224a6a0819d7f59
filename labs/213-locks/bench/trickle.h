// A producer puts an item in a queue every x microseconds, and a consumer waits for each.
#pragma once

#include "measure/lab.h"

enum verdict trickle_to_yielder(struct trial *trial);
enum verdict trickle_to_sleeper(struct trial *trial);
