/* SPDX-License-Identifier: GPL-2.0 */
/* The counters of an RDMA port, as in its hw_counters/, whose sum is its retransmissions. */
#ifndef DPUSCOPE_COMMON_RETRANSMISSION_H
#define DPUSCOPE_COMMON_RETRANSMISSION_H

/*
 * Each counts the times that a requester went back to send again, and not the packets. The
 * last is rxe's, and the others are mlx5's. A port that has none of them gives no figure.
 */
#define DPUSCOPE_RETRANSMISSION_COUNTERS \
	"local_ack_timeout_err", "packet_seq_err", "implied_nak_seq_err", "roce_adp_retrans", \
	"completer_retry_err"

#endif
