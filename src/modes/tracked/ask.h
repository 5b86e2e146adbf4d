#pragma once

#include "modes/tracked/protocol.h"

/* Stops this thread until the tracer has answered. False if there is no tracer. */
bool ask_tracer(struct question *question);
