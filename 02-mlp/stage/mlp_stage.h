// Chapter 02 as the harness sees it.
#pragma once

#include "harness/stage.h"

extern const gr_stage gr_mlp_stage;
