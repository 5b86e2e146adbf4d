/* Keeps this copy's descriptor, which aligned-run --stats reads. See base/descriptor.h. */
#pragma once

/* Call it once the settings are final, while the environment is still the one they came from. */
void publish_serving(void);

void publish_dormant(void);

/* Another definition of malloc comes before this copy's. */
void publish_behind_another(void);
