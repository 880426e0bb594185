#include "support/browser.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "support/program.h"
#include "support/test.h"

enum { COMMAND_DESCRIPTOR = 3, REPLY_DESCRIPTOR = 4, PATIENCE_MS = 120000 };

static struct {
    pid_t process;
    int commands, replies;
    Buffer unread, complaints;
    json_t *kept; /* every reply */
    const char *session;
    int last_id;
    bool loaded;
} browser;

bool browser_is_installed(void)
{
    return run_shell("command -v chromium").status == 0;
}

/* Messages end in a NUL. */
static json_t *receive(void)
{
    while (strlen(buffer_text(&browser.unread)) == browser.unread.size) {
        char bytes[1 << 16];
        if (poll(&(struct pollfd){browser.replies, POLLIN, 0}, 1, PATIENCE_MS) != 1)
            fail_msg("chromium is silent");
        ssize_t size = read(browser.replies, bytes, sizeof bytes);
        if (size <= 0) fail_msg("chromium ended:\n%s", file_text(scratch_path("chromium.log")));
        buffer_add(&browser.unread, bytes, (size_t)size);
    }
    json_t *message = json_loads(browser.unread.data, 0, NULL);
    size_t used = strlen(browser.unread.data) + 1;
    browser.unread.size -= used;
    memmove(browser.unread.data, browser.unread.data + used, browser.unread.size + 1);
    assert_non_null(message);
    json_array_append_new(browser.kept, message);
    return message;
}

static bool is_complaint(const char *event, json_t *message)
{
    if (strcmp(event, "Network.requestWillBeSent") == 0)
        return strcmp(string_at(message, "params.type"), "Document") != 0 &&
               strncmp(string_at(message, "params.request.url"), "data:", strlen("data:")) != 0;
    return strcmp(event, "Runtime.exceptionThrown") == 0 || strcmp(event, "Runtime.consoleAPICalled") == 0 ||
           strcmp(event, "Log.entryAdded") == 0;
}

/* The next message, with a note taken if it is an event. */
static json_t *listen_once(void)
{
    json_t *message = receive();
    const char *event = json_string_value(json_object_get(message, "method"));
    if (event && strcmp(event, "Page.loadEventFired") == 0) browser.loaded = true;
    if (event && is_complaint(event, message)) {
        char *text = json_dumps(message, 0);
        buffer_printf(&browser.complaints, "%s\n", text);
        free(text);
    }
    return message;
}

/* Takes over `parameters`. */
static json_t *call(const char *method, json_t *parameters)
{
    json_t *command = json_pack("{si ss so* ss*}", "id", ++browser.last_id, "method", method, "params",
                                parameters, "sessionId", browser.session);
    char *text = json_dumps(command, 0);
    assert_int_equal(write(browser.commands, text, strlen(text) + 1), strlen(text) + 1);
    free(text);
    json_decref(command);
    json_t *reply;
    do reply = listen_once();
    while (json_integer_value(json_object_get(reply, "id")) != browser.last_id);
    if (json_object_get(reply, "error")) fail_msg("%s: %s", method, string_at(reply, "error.message"));
    return json_object_get(reply, "result");
}

static void spawn_chromium(void)
{
    int commands[2], replies[2];
    assert_int_equal(pipe2(commands, O_CLOEXEC) | pipe2(replies, O_CLOEXEC), 0);
    char *profile = xformat("--user-data-dir=%s", scratch_folder("profile"));
    /* The sandbox does not start as root or in most containers. No name resolves, so nothing leaves the
     * machine. */
    const char *argv[] = {"chromium",
                          "--headless",
                          "--no-sandbox",
                          "--disable-gpu",
                          "--disable-dev-shm-usage",
                          "--disable-background-networking",
                          "--host-resolver-rules=MAP * ~NOTFOUND",
                          "--remote-debugging-pipe",
                          "--window-size=1400,1000",
                          profile,
                          "about:blank",
                          NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, scratch_path("chromium.log"), O_WRONLY | O_CREAT,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, commands[0], COMMAND_DESCRIPTOR);
    posix_spawn_file_actions_adddup2(&files, replies[1], REPLY_DESCRIPTOR);
    assert_int_equal(posix_spawnp(&browser.process, argv[0], &files, NULL, (char *const *)argv, environ), 0);
    posix_spawn_file_actions_destroy(&files);
    free(profile);
    close(commands[0]);
    close(replies[1]);
    browser.commands = commands[1];
    browser.replies = replies[0];
}

void browser_start(void)
{
    spawn_chromium();
    browser.kept = json_array();
    const char *tab =
        string_at(call("Target.createTarget", json_pack("{ss}", "url", "about:blank")), "targetId");
    browser.session = string_at(
        call("Target.attachToTarget", json_pack("{ss sb}", "targetId", tab, "flatten", true)), "sessionId");
    static const char *const domains[] = {"Page.enable", "Runtime.enable", "Log.enable", "Network.enable"};
    for (size_t i = 0; i < COUNT_OF(domains); i++) call(domains[i], NULL);
}

void browser_stop(void)
{
    /* It quits when its pipe closes. */
    close(browser.commands);
    waitpid(browser.process, NULL, 0);
    close(browser.replies);
    json_decref(browser.kept);
    buffer_free(&browser.unread);
    buffer_free(&browser.complaints);
}

void browser_open(const char *path, const char *fragment)
{
    /* A new query makes it load again, where a new fragment alone would not. */
    char *url = xformat("file://%s?%d#%s", path, browser.last_id, fragment);
    browser.loaded = false;
    call("Page.navigate", json_pack("{ss}", "url", url));
    free(url);
    while (!browser.loaded) listen_once();
}

json_t *browser_evaluate(const char *format, ...)
{
    Buffer expression = {0};
    va_list args;
    va_start(args, format);
    buffer_vprintf(&expression, format, args);
    va_end(args);
    json_t *outcome =
        call("Runtime.evaluate", json_pack("{ss sb}", "expression", expression.data, "returnByValue", true));
    if (json_object_get(outcome, "exceptionDetails"))
        fail_msg("%s: %s", expression.data, string_at(outcome, "result.description"));
    buffer_free(&expression);
    return json_object_get(json_at(outcome, "result"), "value");
}

const char *browser_text(const char *selector)
{
    return json_string_value(browser_evaluate("document.querySelector(`%s`).textContent", selector));
}

int browser_count(const char *selector)
{
    return (int)json_integer_value(browser_evaluate("document.querySelectorAll(`%s`).length", selector));
}

void browser_click(const char *selector, double across)
{
    json_t *box = browser_evaluate(
        "{ const target = document.querySelector(`%s`);"
        "target.scrollIntoView({block: 'center'}); target.getBoundingClientRect().toJSON() }",
        selector);
    double x = number_at(box, "x") + across * number_at(box, "width");
    double y = number_at(box, "y") + number_at(box, "height") / 2;
    static const char *const steps[] = {"mousePressed", "mouseReleased"};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        call("Input.dispatchMouseEvent", json_pack("{ss sf sf ss si}", "type", steps[i], "x", x, "y", y,
                                                   "button", "left", "clickCount", 1));
}

void browser_press(const char *key)
{
    call("Input.dispatchKeyEvent", json_pack("{ss ss}", "type", "keyDown", "key", key));
    call("Input.dispatchKeyEvent", json_pack("{ss ss}", "type", "keyUp", "key", key));
}

void browser_assert_quiet(void)
{
    browser_evaluate("0"); /* collects the events that are on their way */
    if (browser.complaints.size) fail_msg("%s", browser.complaints.data);
}
