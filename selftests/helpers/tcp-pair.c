// SPDX-License-Identifier: GPL-2.0
/*
 * A user's example, for the tests of run-all.sh. Copied to "server" or "client", it takes
 * IP PORT [WORD]... and the server prints the client's words. The word "hang" makes the
 * client do so, and "fail" gives it status 4. The environment shapes the server:
 *
 *   PAIR_CLIENTS	how many it takes before it exits; 1 by default, and 0 for no limit
 *   PAIR_EARLY_MS	how long it takes to listen
 *   PAIR_LATE_MS	how long it goes on listening after its last client
 *   PAIR_STATUS	its exit status
 */
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int setting(const char *name, int otherwise)
{
	const char *text = getenv(name);

	return text ? atoi(text) : otherwise;
}

static int serve(int fd, const struct addrinfo *address)
{
	int clients = setting("PAIR_CLIENTS", 1), on = 1;

	usleep(setting("PAIR_EARLY_MS", 0) * 1000);
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, 1))
		err(1, "cannot listen");
	for (int n = 1; !clients || n <= clients; n++) {
		int peer = accept(fd, NULL, NULL);
		char text[512];
		ssize_t len = recv(peer, text, sizeof(text), MSG_WAITALL);

		if (len < 0 || write(peer, "", 1) != 1)
			err(1, "cannot answer");
		dprintf(STDOUT_FILENO, "visit %d:%.*s\n", n, (int)len, text);
		close(peer);
	}
	usleep(setting("PAIR_LATE_MS", 0) * 1000);
	return setting("PAIR_STATUS", 0);
}

static int visit(int fd, const struct addrinfo *address, char **words)
{
	char answer;

	if (connect(fd, address->ai_addr, address->ai_addrlen))
		err(1, "cannot connect");
	for (char **word = words; *word; word++)
		dprintf(fd, " [%s]", *word);
	if (shutdown(fd, SHUT_WR) || read(fd, &answer, 1) != 1)
		errx(1, "no answer");
	if (*words && !strcmp(*words, "hang"))
		pause();
	return *words && !strcmp(*words, "fail") ? 4 : 0;
}

int main(int argc, char **argv)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	struct addrinfo *address;
	int fd, status;

	if (argc < 3 || getaddrinfo(argv[1], argv[2], &hints, &address))
		errx(2, "give an address and a port");
	fd = socket(address->ai_family, SOCK_STREAM, 0);
	if (strstr(program_invocation_short_name, "server"))
		status = serve(fd, address);
	else
		status = visit(fd, address, argv + 3);
	freeaddrinfo(address);
	return status;
}
