/* Finds the launcher's companion files: in the build tree, or installed. */
#pragma once

/* An absolute path, to be freed. `in_build_tree` is relative to the launcher, and `directory` is
 * where the file was configured to be installed. Fails if the file is in neither place. */
char *locate_companion(const char *name, const char *in_build_tree, const char *directory);
