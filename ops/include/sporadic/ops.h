#pragma once

// The typed builder function of every operator. Each adds a node to the graph of its arguments.

#include <sporadic/ops/csr.h>
#include <sporadic/ops/segment.h>
