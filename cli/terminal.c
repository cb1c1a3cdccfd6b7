#include "cli/terminal.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/timestamp.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    LOGGED_PROGRESS_EVERY_MS = 10000
};

static bool uses_json;

/* Guarded by the lock of stderr. They are atomic because ThreadSanitizer cannot see that lock. */
static _Atomic bool progress_shown;
static _Atomic int64_t progress_logged_ms;

void gs_terminal_use_json(void)
{
    uses_json = true;
}

static void print_json(const char *level, const char *message)
{
    json_t *entry = json_pack("{s:s, s:s, s:s}", "time", gs_timestamp_format(gs_now_us()).text,
                              "level", level, "message", message);
    json_dumpf(entry, stderr, 0);
    fputc('\n', stderr);
    json_decref(entry);
}

void gs_terminal_end_progress(void)
{
    flockfile(stderr);
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
    funlockfile(stderr);
}

void gs_terminal_log(gs_log_level level, const char *message)
{
    static const char *const names[] = {
        [GS_LOG_INFO] = "info", [GS_LOG_WARNING] = "warning", [GS_LOG_ERROR] = "error"};
    gs_buffer line = {0};
    gs_text_append_printable(&line, gs_bytes_of(message));
    flockfile(stderr);
    gs_terminal_end_progress();
    if (uses_json)
        print_json(names[level], gs_buffer_text(&line));
    else if (level == GS_LOG_INFO)
        fprintf(stderr, "%s\n", gs_buffer_text(&line));
    else
        fprintf(stderr, "%s: %s\n", names[level], gs_buffer_text(&line));
    funlockfile(stderr);
    gs_buffer_free(&line);
}

void gs_terminal_progress(const char *line)
{
    struct winsize window;
    int64_t now_ms = gs_monotonic_ms();
    flockfile(stderr);
    if (!uses_json && ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0) {
        /* A line that wrapped could not be redrawn. */
        fprintf(stderr, "\r\033[K%.*s", window.ws_col > 0 ? window.ws_col - 1 : 79, line);
        progress_shown = true;
    } else if (progress_logged_ms == 0) {
        progress_logged_ms = now_ms;
    } else if (now_ms - progress_logged_ms >= LOGGED_PROGRESS_EVERY_MS) {
        gs_terminal_log(GS_LOG_INFO, line);
        progress_logged_ms = now_ms;
    }
    funlockfile(stderr);
}
