/* The progress bar, drawn by a thread of its own. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "output.h"

#define QUIET_SECONDS 1.0 /* quicker statements get no bar */
#define REDRAW_NANOS 100000000
#define BAR_CELLS 24

static struct {
    pthread_mutex_t lock; /* guards the screen and all below */
    pthread_cond_t stopped;
    pthread_t thread;
    tarn_session *session; /* NULL unless the thread runs */
    bool on_screen;
} bar = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void erase(void) {
    if (bar.on_screen) fputs("\r\033[K", stderr);
    bar.on_screen = false;
}

static void draw(const tarn_progress *progress) {
    char line[128], cells[BAR_CELLS + 1] = "";
    if (progress->done && progress->done < progress->total) {
        double fraction = (double)progress->done / (double)progress->total;
        memset(cells, '#', (size_t)(fraction * BAR_CELLS));
        snprintf(line, sizeof line, "%3d%% [%-*s] %.0f MB/s, %.0f s left", (int)(fraction * 100), BAR_CELLS,
                 cells, (double)progress->done / (1 << 20) / progress->seconds,
                 progress->seconds * (1 / fraction - 1));
    } else {
        snprintf(line, sizeof line, "working, %.0f s", progress->seconds);
    }
    fprintf(stderr, "\r%.*s\033[K", (int)cli_terminal_width(STDERR_FILENO) - 1, line);
    bar.on_screen = true;
}

static void *keep_drawing(void *unused) {
    pthread_mutex_lock(&bar.lock);
    while (bar.session) {
        tarn_progress progress;
        if (tarn_session_progress(bar.session, &progress) && progress.seconds >= QUIET_SECONDS)
            draw(&progress);
        else
            erase();
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + REDRAW_NANOS) / 1000000000;
        until.tv_nsec = (until.tv_nsec + REDRAW_NANOS) % 1000000000;
        pthread_cond_timedwait(&bar.stopped, &bar.lock, &until);
    }
    erase();
    pthread_mutex_unlock(&bar.lock);
    return unused;
}

void cli_progress_start(tarn_session *session) {
    if (!isatty(STDERR_FILENO)) return;
    sigset_t all, before; /* signals are for the main thread, which may be waiting for a key */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bar.session = session;
    if (pthread_create(&bar.thread, NULL, keep_drawing, NULL) != 0) bar.session = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void cli_progress_stop(void) {
    if (!bar.session) return;
    pthread_mutex_lock(&bar.lock);
    bar.session = NULL;
    pthread_cond_signal(&bar.stopped);
    pthread_mutex_unlock(&bar.lock);
    pthread_join(bar.thread, NULL);
}

void cli_progress_hide(void) {
    pthread_mutex_lock(&bar.lock);
    erase();
}

void cli_progress_allow(void) {
    pthread_mutex_unlock(&bar.lock);
}
