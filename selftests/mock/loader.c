// SPDX-License-Identifier: GPL-2.0
/* mock-verbs-loader PLUGIN STEP...: runs mock-verbs as a plugin, whose libraries stay local. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
	int (*run)(int argc, char **argv) = plugin ? dlsym(plugin, "main") : NULL;

	if (!run) {
		fprintf(stderr, "mock-verbs-loader: %s\n", dlerror() ?: "which plugin?");
		return 1;
	}
	return run(argc - 1, argv + 1);
}
