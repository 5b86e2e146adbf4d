/* Finds and checks the FILE of --backend FILE. */
#pragma once

/* Its absolute path, to be freed. Exits if it cannot be a backend. `library` is ours. */
char *backend_file_find(const char *name, const char *library);
