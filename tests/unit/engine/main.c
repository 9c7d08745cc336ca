// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Usage: engine-test [PATTERN], where * and ? in the pattern are wildcards. */

#include <stdlib.h>

#include "pair.h"

static struct CMUnitTest *tests;
static size_t test_count;

void test_register(const char *name, CMUnitTestFunction function)
{
	tests = reallocarray(tests, test_count + 1, sizeof(*tests));
	tests[test_count++] = (struct CMUnitTest) { name, function, pair_setup, pair_teardown, NULL };
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("engine", tests, test_count, NULL, NULL) != 0;
}
