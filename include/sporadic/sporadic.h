#pragma once

// All that a program needs to build, load and run graphs. A new operator or device also takes
// <sporadic/kernel.h>, and testing it <sporadic/conformance.h>.

#include <sporadic/body.h>
#include <sporadic/device.h>
#include <sporadic/gradient.h>
#include <sporadic/graph.h>
#include <sporadic/io.h>
#include <sporadic/ops.h>
#include <sporadic/quantize.h>
#include <sporadic/session.h>
#include <sporadic/train.h>
