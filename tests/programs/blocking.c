/* blocking SECONDS: eight processes go in and out of the calls that Linux gives up, or cuts short, when it stops a thread.
   Each fails on any result that it would not have had alone. */
#include "common.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define FAILS_WITH(error, call) CHECK((call) == -1 && errno == (error))

enum { BYTES = 1 << 19 };
static unsigned char pattern[BYTES], received[BYTES];
static int pipe_ends[2], stream[2];

/* Checks all that comes, so that no byte is lost or sent twice. */
static void *drain(void *descriptor) {
    unsigned char piece[16384];
    for (long at = 0, length; (length = read(*(int *)descriptor, piece, BYTES - at < sizeof piece ? BYTES - at : sizeof piece)); at = (at + length) % BYTES)
        CHECK(length > 0 && memcmp(piece, pattern + at, length) == 0);
    return NULL;
}

static void *fill(void *descriptor) {
    for (;;)
        CHECK(write(*(int *)descriptor, pattern, BYTES) == BYTES);
    return NULL;
}

/* Uneven pieces, of which one is empty. */
static struct msghdr pieces_of(unsigned char *bytes, struct iovec pieces[4]) {
    const int ends[] = {0, 1000, 200000, 200000, BYTES};
    for (int i = 0; i < 4; i++)
        pieces[i] = (struct iovec){bytes + ends[i], ends[i + 1] - ends[i]};
    return (struct msghdr){.msg_iov = pieces, .msg_iovlen = 4};
}

static void play(double seconds) {
    const struct timespec brief = {0, 2000};
    struct timeval tick = {0, 1};
    int idle[2], epoll = epoll_create1(0), zero = open("/dev/zero", O_RDONLY), semaphores = semget(IPC_PRIVATE, 1, 0600);
    pthread_t thread;
    sigset_t none = {0};
    aio_context_t queue = 0;
    for (int at = 0; at < BYTES; at++)
        pattern[at] = at % 251;
    struct iovec pieces[2][4];
    struct msghdr out = pieces_of(pattern, pieces[0]), in = pieces_of(received, pieces[1]);
    int file = fileno(tmpfile());
    CHECK(write(file, pattern, BYTES) == BYTES);
    CHECK(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, stream) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, idle) == 0);
    CHECK(setsockopt(idle[0], SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof tick) == 0 && syscall(SYS_io_setup, 1, &queue) == 0);
    pthread_create(&thread, NULL, drain, pipe_ends), pthread_create(&thread, NULL, drain, stream + 1), pthread_create(&thread, NULL, fill, stream + 1);
    open_screen(16, CORE);
    GLuint program = named_program("world");
    for (double end = now_ms() + 1e3 * seconds; now_ms() < end; draw_frames(program, 1)) {
        for (int round = 0; round < 20; round++) {
            CHECK(syscall(SYS_epoll_pwait2, epoll, &(struct epoll_event){0}, 1, &brief, NULL, 0) == 0);
            FAILS_WITH(EAGAIN, sigtimedwait(&none, NULL, &brief));
            FAILS_WITH(EAGAIN, semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, &brief));
            CHECK(syscall(SYS_io_getevents, queue, 1, 1, &(struct io_event){0}, &brief) == 0);
            CHECK(ppoll(NULL, 0, &brief, NULL) == 0 && pselect(0, NULL, NULL, NULL, &brief, NULL) == 0 && nanosleep(&brief, NULL) == 0);
        }
        CHECK(write(pipe_ends[1], pattern, BYTES) == BYTES && send(stream[0], pattern, BYTES, 0) == BYTES);
        CHECK(recv(stream[0], received, BYTES, MSG_WAITALL) == BYTES && memcmp(received, pattern, BYTES) == 0);
        CHECK(writev(pipe_ends[1], pieces[0], 4) == BYTES && sendmsg(stream[0], &out, 0) == BYTES);
        CHECK(readv(zero, pieces[1], 4) == BYTES && sendfile(stream[0], file, &(off_t){0}, BYTES) == BYTES);
        CHECK(recvmsg(stream[0], &in, MSG_WAITALL) == BYTES && memcmp(received, pattern, BYTES) == 0);
        CHECK(getrandom(received, BYTES / 4, 0) == BYTES / 4 && read(zero, received, BYTES) == BYTES);
        CHECK(epoll_wait(epoll, &(struct epoll_event){0}, 1, 1) == 0);
        FAILS_WITH(EAGAIN, recv(idle[0], received, 1, 0));
    }
    semctl(semaphores, 0, IPC_RMID);
}

int main(int count, char **arguments) {
    int status, worst = 0;
    for (int process = 0; process < 8; process++)
        if (fork() == 0)
            return play(atof(arguments[1])), 0;
    while (wait(&status) > 0)
        worst |= status;
    return worst != 0;
}
