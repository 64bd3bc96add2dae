/* The caches of compiled programs, on a driver whose compiler copies its input and counts. */
#include "gpu/cache/program_cache.h"

#include "gpu/cache/disk_cache.h"
#include "support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int compiles, compiling, most_at_once, compile_microseconds, refusals_left;

static status copy_source(context *c, const char *source, const char *options, binary *out)
{
    (void)c;
    compiles++;
    if (*options == '!') {
        error_set("line 3: %s", source);
        return dnnl_runtime_error;
    }
    const int now = ++compiling;
    if (now > most_at_once)
        most_at_once = now;
    usleep(compile_microseconds);
    compiling--;
    *out = (binary){strdup(source), strlen(source) + 1};
    return dnnl_success;
}

/* The tests name each entry like its source, so wrong code does not load. */
static status load_copy(context *c, binary code, const char *entry, kernel **out)
{
    if (refusals_left > 0 && refusals_left--)
        return dnnl_runtime_error;
    if (code.size != strlen(entry) + 1 || strcmp(code.bytes, entry) != 0)
        return dnnl_invalid_arguments;
    *out = calloc(1, sizeof **out);
    (*out)->context = c;
    shared_init(&(*out)->counted, free);
    return dnnl_success;
}

static const driver copier = {"copier", .compile = copy_source, .load = load_copy};
static context device = {{1}, &copier};
static char root[64], folder[128];

static int start(void **state)
{
    (void)state;
    strcpy(root, "/tmp/anydnn-test-XXXXXX");
    if (!mkdtemp(root))
        return -1;
    snprintf(folder, sizeof folder, "%s/cache", root);
    setenv("ANYDNN_CACHE_DIR", folder, 1);
    unsetenv("ANYDNN_CACHE_SIZE");
    device.device = (device_info){"a device"};
    program_cache_forget(&device);
    compiles = most_at_once = compile_microseconds = 0;
    return 0;
}

static int finish(void **state)
{
    (void)state;
    setenv("ANYDNN_CACHE_DIR", folder, 1);
    unsetenv("ANYDNN_CACHE_SIZE");
    disk_cache_clear();
    rmdir(folder);
    return rmdir(root);
}

static status ask(const char *source, const char *options)
{
    kernel_request asked;
    TRY(request_from_source(&device, &(program_source){source, options}, source, &asked));
    const status result = request_wait(&asked, &(kernel *){NULL});
    request_clear(&asked);
    return result;
}

/* As a new process would see it. */
static int compiles_after_restart(const char *source)
{
    program_cache_forget(&device);
    const int before = compiles;
    assert_ok(ask(source, ""));
    return compiles - before;
}

static disk_cache_usage usage(void)
{
    disk_cache_usage found;
    assert_ok(disk_cache_measure(&found));
    return found;
}

static const char *only_entry(void)
{
    static char path[256];
    glob_t files;
    snprintf(path, sizeof path, "%s/*", folder);
    assert_int_equal(glob(path, 0, NULL, &files), 0);
    assert_int_equal(files.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", files.gl_pathv[0]);
    globfree(&files);
    return path;
}

static void each_part_of_the_key_counts(void **state)
{
    (void)state;
    assert_int_equal(compiles_after_restart("a"), 1);
    assert_int_equal(compiles_after_restart("a"), 0);
    assert_int_equal(compiles_after_restart("b"), 1);
    assert_ok(ask("a", "-DX"));
    assert_int_equal(compiles, 3);
    device_info *d = &device.device;
    char *const parts[] = {d->name, d->architecture, d->driver_version, d->compiler};
    for (int i = 0; i < COUNT(parts); i++) {
        parts[i][0] = '!';
        assert_int_equal(compiles_after_restart("a"), 1);
    }
}

static void *ask_in_thread(void *source)
{
    return ask(source, "") == dnnl_success ? source : NULL;
}

static void ask_at_once(char *const sources[4])
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask_in_thread, sources[i]), 0);
    for (int i = 0; i < 4; i++) {
        void *answer;
        pthread_join(threads[i], &answer);
        assert_non_null(answer);
    }
}

static void threads_share_a_compile_and_overlap_others(void **state)
{
    (void)state;
    compile_microseconds = 200000;
    ask_at_once((char *[]){"a", "a", "a", "a"});
    assert_int_equal(compiles, 1);
    ask_at_once((char *[]){"b", "c", "d", "e"});
    assert_int_equal(compiles, 5);
    assert_true(most_at_once > 1);
}

static kernel_request begin(const char *source, const char *options)
{
    kernel_request asked;
    assert_ok(request_from_source(&device, &(program_source){source, options}, source, &asked));
    return asked;
}

static void one_thread_keeps_all_cores_busy(void **state)
{
    (void)state;
    cpu_set_t cores;
    assert_int_equal(sched_getaffinity(0, sizeof cores, &cores), 0);
    compile_microseconds = 200000;
    kernel_request asked[] = {begin("a", ""), begin("b", ""), begin("a", ""), begin("c", "")};
    for (int i = COUNT(asked) - 1; i >= 0; i--) {
        assert_ok(request_wait(&asked[i], &(kernel *){NULL}));
        assert_int_equal(request_origin(&asked[i]), i == 2 ? FROM_MEMORY : FROM_COMPILER);
        request_clear(&asked[i]);
    }
    assert_int_equal(compiles, 3);
    assert_int_equal(most_at_once, CPU_COUNT(&cores) < 3 ? CPU_COUNT(&cores) : 3);
}

static void a_compile_error_reaches_the_thread_that_waits(void **state)
{
    (void)state;
    for (int attempt = 1; attempt <= 2; attempt++) {
        error_set("nothing");
        assert_status(ask("broken", "!"), dnnl_runtime_error);
        assert_string_equal(error_message(), "line 3: broken");
        assert_int_equal(compiles, attempt);
    }
}

static void exit_waits_for_compiles(void **state)
{
    (void)state;
    compile_microseconds = 100000;
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        static kernel_request asked;
        asked = begin("a", "");
        exit(!asked.entry);
    }
    int ending;
    assert_int_equal(waitpid(child, &ending, 0), child);
    assert_int_equal(ending, 0);
    assert_int_equal(compiles_after_restart("a"), 0);
}

static void bad_entries_are_rebuilt(void **state)
{
    (void)state;
    assert_int_equal(compiles_after_restart("source"), 1);
    const off_t size = (off_t)usage().bytes;
    for (off_t at = 0; at < size; at++) {
        const int file = open(only_entry(), O_RDWR);
        char byte = 0;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(char){byte ^ 1}, 1, at), 1);
        close(file);
        assert_int_equal(compiles_after_restart("source"), 1);
        assert_int_equal(truncate(only_entry(), at), 0);
        assert_int_equal(compiles_after_restart("source"), 1);
    }
    refusals_left = 1;
    assert_int_equal(compiles_after_restart("source"), 1);
    assert_int_equal(compiles_after_restart("source"), 0);
}

static void entries_are_private(void **state)
{
    (void)state;
    const mode_t mask = umask(0);
    assert_int_equal(compiles_after_restart("a"), 1);
    umask(mask);
    struct stat facts;
    assert_int_equal(stat(folder, &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0700);
    assert_int_equal(stat(only_entry(), &facts), 0);
    assert_int_equal(facts.st_mode & 0777, 0600);
    assert_int_equal(chmod(only_entry(), 0666), 0);
    assert_int_equal(compiles_after_restart("a"), 1);
}

static void a_folder_that_others_can_write_is_ignored(void **state)
{
    (void)state;
    assert_int_equal(compiles_after_restart("a"), 1);
    const mode_t modes[] = {0770, 0707, 01777};
    for (int i = 0; i < COUNT(modes); i++) {
        assert_int_equal(chmod(folder, modes[i]), 0);
        assert_int_equal(compiles_after_restart("a"), 1);
        assert_int_equal(compiles_after_restart("b"), 1);
        assert_status(disk_cache_measure(&(disk_cache_usage){0}), dnnl_invalid_arguments);
        assert_non_null(strstr(error_message(), "others can write"));
    }
    assert_int_equal(chmod(folder, 0755), 0);
    assert_int_equal(usage().entries, 1);
    assert_int_equal(compiles_after_restart("a"), 0);
}

/* The cache writes through this stand-in for the C library's function. */
static enum { WRITES_WHOLE, DIES_HALFWAY, FILLS_HALFWAY, IS_FULL } disk;

ssize_t write(int file, const void *bytes, size_t size)
{
    if (disk == IS_FULL)
        return errno = ENOSPC, -1;
    const ssize_t written = syscall(SYS_write, file, bytes, disk == WRITES_WHOLE ? size : size / 2);
    if (disk == DIES_HALFWAY)
        raise(SIGKILL);
    return written;
}

static void a_killed_writer_leaves_no_entry(void **state)
{
    (void)state;
    if (fork() == 0) {
        disk = DIES_HALFWAY;
        _exit(ask("a", ""));
    }
    int how = 0;
    wait(&how);
    assert_true(WIFSIGNALED(how) && WTERMSIG(how) == SIGKILL);
    assert_non_null(strstr(only_entry(), ".anydnn."));
    assert_int_equal(compiles_after_restart("a"), 1);
    assert_int_equal(compiles_after_restart("a"), 0);
}

static void a_full_disk_keeps_no_scraps(void **state)
{
    (void)state;
    disk = FILLS_HALFWAY;
    const status first = ask("a", "");
    disk = IS_FULL;
    const status second = ask("b", "");
    disk = WRITES_WHOLE;
    assert_ok(first);
    assert_ok(second);
    assert_int_equal(usage().entries, 0);
}

static void the_longest_unused_go_first(void **state)
{
    (void)state;
    /* Room for three entries of 58 bytes. */
    setenv("ANYDNN_CACHE_SIZE", "0.0002", 1);
    const char *const uses[] = {"a", "b", "c", "a", "d"};
    for (int i = 0; i < COUNT(uses); i++) {
        compiles_after_restart(uses[i]);
        usleep(20000); /* file times are coarse */
    }
    assert_int_equal(usage().entries, 3);
    assert_true(usage().bytes <= usage().limit);
    assert_int_equal(compiles_after_restart("a"), 0);
    assert_int_equal(compiles_after_restart("c"), 0);
    assert_int_equal(compiles_after_restart("b"), 1);
}

static void clearing_spares_other_files(void **state)
{
    (void)state;
    compiles_after_restart("a");
    char other[256];
    snprintf(other, sizeof other, "%s/0123456789abcdef0123456789abcdef.txt", folder);
    close(creat(other, 0600));
    assert_ok(disk_cache_clear());
    assert_int_equal(usage().entries, 0);
    assert_string_equal(only_entry(), other);
    unlink(other);
}

static void a_useless_disk_costs_only_compiles(void **state)
{
    (void)state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, usual.rlim_max});
    const status result = ask("a", "");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_ok(result);
    assert_int_equal(usage().entries, 0);

    const char *const folders[] = {"", "/dev/null/cache"};
    for (int i = 0; i < 2 * COUNT(folders); i++) {
        setenv("ANYDNN_CACHE_DIR", folders[i / 2], 1);
        assert_int_equal(compiles_after_restart("a"), 1);
    }
    setenv("ANYDNN_CACHE_SIZE", "1GB", 1);
    assert_int_equal(compiles_after_restart("a"), 1);
    assert_status(disk_cache_clear(), dnnl_invalid_arguments);
    assert_non_null(strstr(error_message(), "1GB"));
}

static void processes_share_a_crowded_folder(void **state)
{
    (void)state;
    setenv("ANYDNN_CACHE_SIZE", "0.0003", 1);
    enum { PROCESSES = 8 };
    for (int process = 0; process < PROCESSES; process++) {
        if (fork() != 0)
            continue;
        int failures = 0;
        for (int i = 0; i < 300; i++) {
            program_cache_forget(&device);
            failures += ask((char[]){(char)('a' + (i + process) % 7), 0}, "") != dnnl_success;
        }
        _exit(failures != 0);
    }
    for (int process = 0; process < PROCESSES; process++) {
        int how = -1;
        wait(&how);
        assert_int_equal(how, 0);
    }
    assert_true(usage().bytes <= usage().limit);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)
    const struct CMUnitTest tests[] = {
        TEST(each_part_of_the_key_counts),
        TEST(threads_share_a_compile_and_overlap_others),
        TEST(one_thread_keeps_all_cores_busy),
        TEST(a_compile_error_reaches_the_thread_that_waits),
        TEST(exit_waits_for_compiles),
        TEST(bad_entries_are_rebuilt),
        TEST(entries_are_private),
        TEST(a_folder_that_others_can_write_is_ignored),
        TEST(a_killed_writer_leaves_no_entry),
        TEST(a_full_disk_keeps_no_scraps),
        TEST(the_longest_unused_go_first),
        TEST(clearing_spares_other_files),
        TEST(a_useless_disk_costs_only_compiles),
        TEST(processes_share_a_crowded_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
