#include "plugins/mpi/transport.h"

#include <mpi.h>
#include <time.h>

static MPI_Comm ranks;
static int was_started; /* by the program, which then also ends it */

static const char *message_for(int code) {
    static char message[MPI_MAX_ERROR_STRING];
    if (code == MPI_SUCCESS)
        return NULL;
    MPI_Error_string(code, message, &(int){0});
    return message;
}

static const char *open_ranks(int32_t *rank, int32_t *count) {
    int level;
    MPI_Initialized(&was_started);
    int code = was_started ? MPI_Query_thread(&level)
                           : MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    if (code == MPI_SUCCESS && was_started && level < MPI_THREAD_MULTIPLE)
        return "the program has started it without MPI_THREAD_MULTIPLE";
    if (code != MPI_SUCCESS || (code = MPI_Comm_dup(MPI_COMM_WORLD, &ranks)) != MPI_SUCCESS)
        return message_for(code);
    MPI_Comm_set_errhandler(ranks, MPI_ERRORS_RETURN);
    MPI_Comm_rank(ranks, rank);
    MPI_Comm_size(ranks, count);
    return NULL;
}

/* MPI's own waiting spins, on a core that the backward pass could use. */
static const char *largest(int64_t *numbers, int32_t count) {
    enum { POLLS_AWAKE = 16, NAP_NANOSECONDS = 50000 };
    MPI_Request request;
    int done = 0;
    int code = MPI_Iallreduce(MPI_IN_PLACE, numbers, count, MPI_INT64_T, MPI_MAX, ranks, &request);
    for (int64_t polls = 0; code == MPI_SUCCESS && !done; polls++) {
        if (polls >= POLLS_AWAKE)
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        code = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test has ended the request */
    return message_for(code);
}

static const char *sum(const void *from, void *to, int64_t count, bool doubles) {
    enum { MOST = 1 << 26 }; /* MPI counts in ints */
    int code = MPI_SUCCESS;
    for (int64_t first = 0; first < count && code == MPI_SUCCESS; first += MOST) {
        int64_t offset = first * (int64_t)(doubles ? sizeof(double) : sizeof(float));
        code =
            MPI_Allreduce(from == to ? MPI_IN_PLACE : (const char *)from + offset,
                          (char *)to + offset, count - first < MOST ? (int)(count - first) : MOST,
                          doubles ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, ranks);
    }
    return message_for(code);
}

static void close_ranks(void) {
    if (!was_started)
        MPI_Finalize();
}

__attribute__((visibility("default")))
const transport plait_mpi_transport = {open_ranks, largest, sum, close_ranks};
