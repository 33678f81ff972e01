/* A stand-in compiler: hungry FOLDER NAME MIB MIB_PER_SECOND SECONDS.
   While it holds its memory, FOLDER/NAME.running exists. It appends how many such files it saw to FOLDER/NAME.log. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int count_running(const char* folder) {
  int count = 0;
  DIR* list = opendir(folder);
  for (struct dirent* entry; (entry = readdir(list));) count += strstr(entry->d_name, ".running") != NULL;
  closedir(list);
  return count;
}

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  char running[4096], log[4096];
  snprintf(running, sizeof running, "%s/%s.running", argv[1], argv[2]);
  snprintf(log, sizeof log, "%s/%s.log", argv[1], argv[2]);
  fclose(fopen(running, "w"));
  const int size = atoi(argv[3]);
  int held = 0;
  for (const double start = now(); held < size || now() - start < atof(argv[5]);) {
    for (const double due = (now() - start) * atof(argv[4]); held < size && held < due; ++held) {
      volatile char* block = malloc(1 << 20);
      for (int at = 0; at < 1 << 20; at += 4096) block[at] = 1;
    }
    nanosleep(&(struct timespec){0, 20000000}, NULL);
  }
  FILE* file = fopen(log, "ab");
  fprintf(file, "%d\n", count_running(argv[1]));
  fclose(file);
  return remove(running);
}
