/* Uses files, clocks, the environment and much memory. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *state = "not constructed";
__attribute__((constructor)) static void construct(void) { state = getenv("STATE"); }

static void use_files(void) {
    struct stat status;
    char text[64] = {0};
    chdir("/data");
    mkdir("made", 0777);
    FILE *out = fopen("made/../made/new", "w");
    fputs("0123456789", out);
    fclose(out);
    rename("made/new", "made/renamed");
    truncate("made/renamed", 7);
    stat("/data/made/renamed", &status);
    printf("%s %d %d\n", getcwd(text, sizeof text), (int)status.st_size, S_ISREG(status.st_mode));

    int fd = open("made/renamed", O_RDWR), twin = dup(fd);
    char *mapped = mmap(0, 7, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    mapped[3] = 'x';
    munmap(mapped, 7);
    lseek(fd, 2, SEEK_SET);
    close(fd);
    printf("%.*s\n", (int)read(twin, text, sizeof text), text);

    DIR *directory = opendir("made");
    int entries = 0;
    for (int pass = 0; pass < 2; pass++, rewinddir(directory))
        while (readdir(directory)) entries++;
    printf("%d %d\n", entries, unlink("missing") < 0 && errno == ENOENT);
}

int main(int count, char **arguments) {
    printf("%s %s\n", state, arguments[count - 1]);
    use_files();

    struct tm leap = {.tm_year = 123, .tm_mon = 13, .tm_mday = 29};
    time_t seconds = timegm(&leap), local = mktime(localtime(&seconds));
    char date[32];
    strftime(date, sizeof date, "%F %a", gmtime(&seconds));
    printf("%s %d %d\n", date, local == seconds, time(0) > seconds);

    char *volatile large = calloc(1, 40 << 20);
    printf("%d\n", large != 0);
    exit(3);
}
