/*
 * Reading every port so that no count is credited to the wrong one.
 *
 * PerfMgt answers carry no GUID. So after each round of reading, devices whose answers look odd are
 * identified by directed route, and whatever was read through a LID that changed hands is read again.
 */
#pragma once

#include "pm/sweep.h"

void rounds_read_all(struct sweep *sweep);
