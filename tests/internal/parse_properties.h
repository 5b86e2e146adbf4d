#pragma once

/* Aborts unless what must hold for any text holds for this one, in every setting. */
void check_parse_properties(const char *text);
