/* The steps of start-up that fit the library into the process that it has been loaded into. */
#pragma once

void adapt_before_start(void);

/* Call it once the backend is chosen. It may change the settings. Returns facts for
 * routing_add_facts.
 */
unsigned adapt_to_host(void);
